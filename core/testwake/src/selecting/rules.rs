//! The manifest, as it applies to one graph: the tests that it names, and its rules as edges. A miss
//! that an audit caught is a rule too, so it never makes a path count as known or reviewed.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{
    Builder, Graph, Label, Layer, MemoryPages, Origin, Provenance, TestSpec, path_of,
};
use testwake_policy::{Review, TestPattern, near};

use super::change_set::ChangeSet;
use crate::policy::Policy;
use crate::saved::Ground;
use crate::view::View;
use crate::{Fallback, FallbackKind, MissedTest, Result};

/// Starts the id of the unit that stands for a rule.
const RULE: &str = "<rule>::";

/// Starts the id of the rule for a test that was missed.
const MISS: &str = "missed:";

#[derive(Clone, Default)]
pub(crate) struct Resolved {
    /// The manifest's rules in order, and then one for each test that was missed.
    pub rules: Vec<Applied>,
    /// For a path or unit, the indexes of the latter that it sets off.
    missed_by: FxHashMap<String, Vec<usize>>,
    /// The tests that run on every change.
    pub unconditional: Vec<(String, Ground)>,
    /// Why the manifest cannot be trusted.
    pub doubts: Vec<Fallback>,
}

/// A rule that a change matched. It is part of a saved selection.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Applied {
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

pub(crate) fn tests_matching(graph: &Graph, pattern: &TestPattern) -> Result<Vec<String>> {
    if graph.find(pattern.as_str())?.is_some_and(|it| it.is_test()) {
        return Ok(vec![pattern.as_str().to_owned()]);
    }
    let candidates = graph.tests_with_prefix(pattern.prefix())?.into_iter().map(|it| it.0);
    Ok(candidates.filter(|id| pattern.matches(id)).map(str::to_owned).collect())
}

/// What to say of a pattern that matches no test.
pub(crate) fn no_such_test(graph: &Graph, pattern: &TestPattern) -> Result<String> {
    let tests = graph.tests()?;
    let near = near::nearest(pattern.as_str(), tests.iter().map(|it| it.0));
    let guess = near.map(|it| format!(" (did you mean {it:?}?)")).unwrap_or_default();
    Ok(format!("names {:?}, which is no test{guess}", pattern.as_str()))
}

impl Resolved {
    pub fn new(policy: &Policy, graph: &Graph, missed: Vec<MissedTest>) -> Result<Self> {
        let mut problems = Vec::from_iter(policy.problem.clone());
        let mut resolve = |owner: &str, pattern: &TestPattern| -> Result<Vec<String>> {
            let tests = tests_matching(graph, pattern)?;
            if tests.is_empty() {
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
                tests.extend(resolve(&format!("rule {}", rule.id.0), pattern)?);
            }
            let (id, rationale) = (rule.id.0.clone(), rule.rationale.clone());
            this.rules.push(Applied {
                id,
                rationale,
                paths: Vec::new(),
                tests: Vec::from_iter(tests),
            });
        }
        for MissedTest { id, changed, selections } in missed {
            if !graph.find(&id)?.is_some_and(|it| it.is_test()) {
                continue;
            }
            this.unconditional.extend(changed.is_empty().then(|| (id.clone(), Ground::Missed)));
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
            let tests = resolve("unconditional", &entry.test)?.into_iter();
            this.unconditional
                .extend(tests.map(|test| (test, Ground::Unconditional(entry.rationale.clone()))));
        }
        let doubt = |problem| Fallback {
            kind: FallbackKind::Manifest,
            path: Some(policy.path.clone()),
            message: format!("everything runs, because {problem}"),
        };
        this.doubts.extend(problems.into_iter().map(doubt));
        Ok(this)
    }

    /// Notes the tests that a change to `unit` was seen to break unnoticed.
    pub fn add_misses(&self, set: &mut ChangeSet, unit: &str) {
        for &rule in self.missed_by.get(unit).into_iter().flatten() {
            set.rules.entry(rule).or_default().insert(unit.to_owned());
        }
    }

    /// The manual edges that audits have added, as a graph.
    pub fn misses(&self) -> Result<Graph> {
        let mut builder = Builder::default();
        for (rule, unit) in
            self.rules.iter().flat_map(|rule| rule.paths.iter().map(move |it| (rule, it)))
        {
            let [test, unit] = [&rule.tests[0], unit]
                .map(|id| builder.unit(id, crate::workspace::DEFAULT_COMPONENT));
            builder.edge(test, unit, Label::plain(Origin::Manual));
        }
        in_memory(builder)
    }
}

/// The rules as manual edges: a test depends on its rule, and the rule on the paths that changed.
pub(crate) fn rule_graph(rules: &[Applied], main: &Graph) -> Result<Graph> {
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

pub(crate) fn rule_provenance<'g>(rules: &[Applied], graph: &'g Graph) -> Result<Provenance<'g>> {
    Ok(Provenance::derive(graph, rules.iter().flat_map(|it| &it.paths))?)
}

impl View<'_> {
    /// Notes the rules that match a changed path, or the doubt that there is none.
    pub(super) fn review(&self, set: &mut ChangeSet, path: &str) -> Review<'_> {
        let review = self.policy.manifest.review(path);
        for &rule in &review.rules {
            set.rules.entry(rule).or_default().insert(path.to_owned());
        }
        self.resolved.add_misses(set, path);
        if path == self.policy.path {
            let message = format!("{path} changed, so everything runs");
            set.doubt(FallbackKind::Manifest, Some(path), message);
        } else if let Some(glob) = review.unreviewed {
            let message = format!(
                "{path} is under the fallback glob {glob} and no rule matches it, so everything runs; add a rule to {}",
                self.policy.path
            );
            set.doubt(FallbackKind::Unreviewed, Some(path), message);
        }
        review
    }

    /// Runs the components of a path that nothing knows; false if they have no test.
    pub(super) fn doubt_components(&self, set: &mut ChangeSet, path: &str) -> Result<bool> {
        let mut names = Vec::new();
        for name in self.policy.manifest.components_of(path) {
            if !set.components.contains(name) {
                let tests = self.tests_of_component(name)?;
                if tests.is_empty() {
                    return Ok(false);
                }
                set.components.insert(name.to_owned());
                set.doubted.extend(tests);
            }
            names.push(name);
        }
        if !names.is_empty() {
            let message = format!(
                "{path} changed and nothing knows it, so the tests of {} run; add a rule for it",
                names.join(" and ")
            );
            set.doubt(FallbackKind::Component, Some(path), message);
        }
        Ok(!names.is_empty())
    }

    /// The tests that are in a component, or depend on anything in it.
    fn tests_of_component(&self, name: &str) -> Result<Vec<String>> {
        let (globs, mut members) = (&self.policy.manifest.components[name], Vec::new());
        for layer in self.graph.layers() {
            members.extend(layer.ids_of_component(name)?);
            for glob in &globs.0 {
                let ids = layer.ids_with_prefix(glob.prefix())?.into_iter();
                members.extend(ids.filter(|id| glob.matches(path_of(id))));
            }
        }
        let provenance = Provenance::derive(&self.graph, members)?;
        let mut tests: Vec<String> = provenance.tests().map(|(_, it)| it.id().to_owned()).collect();
        // A rule about the component's paths knows of tests that the graph may not.
        for (rule, named) in self.policy.manifest.rules.iter().zip(&self.resolved.rules) {
            if rule.globs.0.iter().any(|it| globs.matches(it.prefix())) {
                tests.extend(named.tests.iter().cloned());
            }
        }
        Ok(tests)
    }
}
