//! The manifest, as it applies to one graph: the tests that it names, and its rules as edges. A miss
//! that an audit caught is a rule too, so it never makes a path count as known or reviewed.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Graph, Label, Layer, MemoryPages, Origin, Provenance, TestSpec};
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::{Fallback, FallbackKind, Result};
use testwake_policy::{Name, TestPattern, is_for, near};
use testwake_project::Project;
use testwake_store::Due;

use crate::misses::{MissedTest, missed_tests};
use crate::policy::Policy;

/// Starts the id of the unit that stands for a rule.
const RULE: &str = "<rule>::";

/// Starts the id of the rule for a test that was missed.
const MISS: &str = "missed:";

#[derive(Clone, Default)]
pub struct Resolved {
    /// The manifest's rules in order, and then one for each test that was missed.
    pub rules: Vec<Applied>,
    /// For a path or unit, the indexes of the latter that it sets off.
    missed_by: FxHashMap<String, Vec<usize>>,
    /// The tests that run on every change.
    pub unconditional: Vec<(String, AlwaysRunReason)>,
    /// Why the manifest cannot be trusted.
    pub fallbacks: Vec<Fallback>,
}

/// Why a test runs whatever changed. A saved selection numbers these, so variants only append.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AlwaysRunReason {
    Marked,
    Failed,
    NeverPassed,
    /// With the manifest's rationale.
    Unconditional(String),
    Missed,
    Unsettled,
    Planned,
}

impl From<Due> for AlwaysRunReason {
    fn from(due: Due) -> Self {
        match due {
            Due::Failed => Self::Failed,
            Due::Unsettled => Self::Unsettled,
        }
    }
}

impl AlwaysRunReason {
    pub fn words_for_many(&self) -> &'static str {
        match self {
            Self::Marked => "marked to always run",
            Self::Failed => "failed last time",
            Self::Unsettled => "the last run was cut short, or could not be trusted",
            Self::Planned => "listed in the shard plan",
            Self::NeverPassed => "no recorded pass",
            Self::Missed => "seen by an audit to fail though nothing had changed",
            Self::Unconditional(_) => "unconditional",
        }
    }

    pub fn words(&self) -> String {
        match self {
            Self::Marked => "it is marked to always run".into(),
            Self::Failed => "it failed last time".into(),
            Self::Unsettled => "its last run was cut short, or could not be trusted".into(),
            Self::Planned => "the shard plan lists it".into(),
            Self::NeverPassed => "it has no recorded pass".into(),
            Self::Missed => "an audit saw it fail though nothing had changed".into(),
            Self::Unconditional(why) if why.is_empty() => "it is unconditional".into(),
            Self::Unconditional(why) => format!("it is unconditional: {why}"),
        }
    }
}

/// A rule that a change matched. It is part of a saved selection.
#[derive(Clone, Serialize, Deserialize)]
pub struct Applied {
    pub id: String,
    pub rationale: String,
    pub paths: Vec<String>,
    /// Sorted.
    pub tests: Vec<String>,
}

impl Applied {
    pub fn selects(&self, test: &str) -> bool {
        self.tests.binary_search_by(|it| it.as_str().cmp(test)).is_ok()
    }

    pub fn words(&self) -> String {
        let colon = if self.rationale.is_empty() { "" } else { ": " };
        format!("rule {} maps {} to it{colon}{}", self.id, self.paths[0], self.rationale)
    }
}

pub fn tests_matching(graph: &Graph, pattern: &TestPattern) -> Result<Vec<String>> {
    if graph.find(pattern.as_str())?.is_some_and(|it| it.is_test()) {
        return Ok(vec![pattern.as_str().to_owned()]);
    }
    let candidates = graph.tests_with_prefix(pattern.prefix())?.into_iter().map(|it| it.0);
    Ok(candidates.filter(|id| pattern.matches(id)).map(str::to_owned).collect())
}

/// What to say of a pattern that matches no test.
pub fn no_such_test(graph: &Graph, pattern: &TestPattern) -> Result<String> {
    let tests = graph.tests()?;
    let near = near::nearest(pattern.as_str(), tests.iter().map(|it| it.0));
    let guess = near.map(|it| format!(" (did you mean {it:?}?)")).unwrap_or_default();
    Ok(format!("names {:?}, which is no test{guess}", pattern.as_str()))
}

impl Resolved {
    pub fn new(project: &Project, policy: &Policy, graph: &Graph) -> Result<Self> {
        let mut problems = Vec::from_iter(policy.problem.clone());
        let mut resolve =
            |owner: &str, suite: Option<&Name>, pattern: &TestPattern| -> Result<Vec<String>> {
                if !is_for(suite, project.suite()) {
                    return Ok(Vec::new());
                }
                let tests = tests_matching(graph, pattern)?;
                if tests.is_empty() && policy.must_match(suite, pattern) {
                    problems.push(format!(
                        "{}: {owner} {}",
                        policy.path,
                        no_such_test(graph, pattern)?
                    ));
                }
                Ok(tests)
            };
        let mut this = Self::default();
        for rule in &policy.manifest.rules {
            let mut tests = BTreeSet::new();
            for pattern in &rule.tests {
                tests.extend(resolve(
                    &format!("rule {}", rule.id.0),
                    rule.suite.as_ref(),
                    pattern,
                )?);
            }
            let (id, rationale) = (rule.id.0.clone(), rule.rationale.clone());
            this.rules.push(Applied {
                id,
                rationale,
                paths: Vec::new(),
                tests: Vec::from_iter(tests),
            });
        }
        for MissedTest { id, changed, selections } in missed_tests(project)? {
            if !graph.find(&id)?.is_some_and(|it| it.is_test()) {
                continue;
            }
            this.unconditional
                .extend(changed.is_empty().then(|| (id.clone(), AlwaysRunReason::Missed)));
            for unit in &changed {
                this.missed_by.entry(unit.clone()).or_default().push(this.rules.len());
            }
            let rationale =
                format!("An audit saw it fail, though selection {} had skipped it.", selections[0]);
            this.rules.push(Applied {
                id: format!("{MISS}{id}"),
                rationale,
                paths: changed,
                tests: vec![id],
            });
        }
        for entry in &policy.manifest.unconditional {
            let tests = resolve("unconditional", entry.suite.as_ref(), &entry.test)?.into_iter();
            this.unconditional.extend(
                tests.map(|test| (test, AlwaysRunReason::Unconditional(entry.rationale.clone()))),
            );
        }
        let fallback = |problem| {
            Fallback::new(
                FallbackKind::Manifest,
                Some(&policy.path),
                format!("everything runs, because {problem}"),
            )
        };
        this.fallbacks.extend(problems.into_iter().map(fallback));
        Ok(this)
    }

    /// The rules of the tests that a change to `unit` was seen to break unnoticed.
    pub fn missed_by(&self, unit: &str) -> &[usize] {
        self.missed_by.get(unit).map_or(&[], Vec::as_slice)
    }

    /// The manual edges that audits have added, as a graph.
    pub fn misses(&self) -> Result<Graph> {
        let mut builder = Builder::default();
        for (rule, unit) in
            self.rules.iter().flat_map(|rule| rule.paths.iter().map(move |it| (rule, it)))
        {
            let [test, unit] = [&rule.tests[0], unit].map(|id| builder.unit(id, DEFAULT_COMPONENT));
            builder.edge(test, unit, Label::plain(Origin::Manual));
        }
        in_memory(builder)
    }
}

/// The rules as manual edges: a test depends on its rule, and the rule on the paths that changed.
pub fn rule_graph(rules: &[Applied], main: &Graph) -> Result<Graph> {
    let (mut builder, manual) = (Builder::default(), Label::plain(Origin::Manual));
    for rule in rules {
        let node = builder.unit([RULE, &rule.id].concat(), "");
        for test in &rule.tests {
            let duration = main.find(test)?.and_then(|it| it.duration());
            let test = builder.test(test, "", TestSpec { duration, always_run: false });
            builder.edge(test, node, manual);
        }
        for path in &rule.paths {
            let path = builder.unit(path, "");
            builder.edge(node, path, Label { distance: 0.0, ..manual });
        }
    }
    in_memory(builder)
}

fn in_memory(builder: Builder<'_>) -> Result<Graph> {
    let built = builder.finish();
    let pages: MemoryPages = built.pages.into_iter().collect();
    Ok(Graph::new(vec![Arc::new(Layer::open(Arc::new(pages), built.root)?)]))
}

pub fn rule_provenance<'g>(rules: &[Applied], graph: &'g Graph) -> Result<Provenance<'g>> {
    Ok(Provenance::derive(graph, rules.iter().flat_map(|it| &it.paths))?)
}
