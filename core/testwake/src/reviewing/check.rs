//! Finds what a reviewer of the manifest should look at.

use std::path::Path;

use testwake_engine::policy::Policy;
use testwake_engine::rules::{no_such_test, tests_matching};
use testwake_graph::Graph;
use testwake_model::{Error, REPLY_VERSION, Result};
use testwake_policy::{FILE_NAME, Manifest, Name, PathGlob, TestPattern, is_for};
use testwake_project::git::{self, History, Side};
use testwake_project::{Project, text, tree};

use super::{PolicyCheck, PolicyFinding, PolicyFindingKind as Kind};
use crate::suites::{self, Need, Suite, Wanted};

pub(super) struct Checker<'a> {
    pub manifest: &'a Manifest,
    text: String,
    pub paths: Vec<String>,
    /// Each suite's name and graph. Empty if the tests cannot be listed.
    graphs: Vec<(Option<String>, Graph)>,
    findings: Vec<PolicyFinding>,
}

pub fn check(
    project: &Project,
    manifest: Option<&Path>,
    base: Option<&str>,
) -> Result<PolicyCheck> {
    let policy = Policy::read(project, Some(manifest.unwrap_or(&project.root().join(FILE_NAME))));
    let findings = findings(project, &policy, base)?;
    Ok(PolicyCheck { version: REPLY_VERSION, manifest: policy.path, findings })
}

pub fn findings(
    project: &Project,
    policy: &Policy,
    base: Option<&str>,
) -> Result<Vec<PolicyFinding>> {
    policy.problem.clone().map_or(Ok(()), |problem| Err(Error::InvalidManifest(problem)))?;
    let bytes = std::fs::read(project.root().join(&policy.path)).unwrap_or_default();
    let text = text::decode(&bytes).unwrap_or_default().into_owned();
    let mut checker = Checker {
        manifest: &policy.manifest,
        text,
        paths: tree::paths(project)?,
        graphs: Vec::new(),
        findings: Vec::new(),
    };
    checker.paths.sort_unstable();
    let names_tests = policy.manifest.patterns().next().is_some();
    let graph_of = |suite: &Suite| {
        suite.with_readable_view(|view| Ok((suite.name().map(str::to_owned), view.graph.clone())))
    };
    let suites = suites::find(project, policy, Wanted::default(), Need::Graph);
    match suites.and_then(|suites| suites.iter().map(graph_of).collect()) {
        Ok(graphs) => checker.graphs = graphs,
        Err(error) if names_tests => checker.add(
            Kind::TestsUnchecked,
            "runner",
            format!("the tests' names were not checked: {error}"),
        ),
        Err(_) => {}
    }
    checker.check_entries()?;
    if let Some(base) = base {
        let failed = |failure: git::Failure| Error::Git(failure.0);
        let diff = git::diff(project.root(), base, None).map_err(failed)?;
        let there =
            |it: &&str| checker.paths.binary_search_by(|path| path.as_str().cmp(it)).is_ok();
        let changed: Vec<&str> = diff.paths.iter().map(String::as_str).filter(there).collect();
        let before = diff.read(Side::Base, &changed).map_err(failed)?;
        for (path, _) in
            changed.iter().zip(before).filter(|(path, old)| old.is_none() && **path != policy.path)
        {
            checker.check_new_path(path);
        }
        let history = History::of(project.root()).map_err(failed)?;
        let merge_base = history.merge_base(base).map_err(failed)?;
        if let Some(old) = policy.committed(&history, &merge_base).map_err(failed)? {
            checker.check_selection(&old)?;
            let old = spelled_out(project, Policy { manifest: old, ..policy.clone() });
            for lost in spelled_out(project, policy.clone()).weakenings(&old) {
                checker.add(Kind::GateWeakened, &lost.subject, lost.message);
            }
        }
    }
    Ok(checker.findings)
}

/// The manifest with the runner that the gate would use, so that naming that one is no change.
fn spelled_out(project: &Project, mut policy: Policy) -> Manifest {
    let suites =
        suites::find(project, &policy, Wanted::default(), Need::Reviewed).unwrap_or_default();
    let Manifest { runner, suites: listed, .. } = &mut policy.manifest;
    for (settings, suite) in listed.iter_mut().chain([runner]).zip(suites) {
        if let Some(setup) = suite.setup {
            (settings.kind, settings.build_dir) = (Some(setup.kind), Some(setup.build_dir));
        }
    }
    policy.manifest
}

impl Checker<'_> {
    pub fn add(&mut self, kind: Kind, subject: &str, message: String) {
        let quoted = serde_json::Value::from(subject).to_string();
        let line = self.text.lines().position(|it| it.contains(&quoted)).map(|at| at + 1);
        self.findings.push(PolicyFinding { kind, subject: subject.to_owned(), line, message });
    }

    fn check_entries(&mut self) -> Result<()> {
        let manifest = self.manifest;
        for entry in &manifest.unconditional {
            let test = entry.test.as_str();
            if entry.rationale.trim().is_empty() {
                self.add(
                    Kind::NoRationale,
                    test,
                    format!("the unconditional test {test} has no rationale; say what it guards"),
                );
            }
            self.check_test("unconditional", entry.suite.as_ref(), &entry.test)?;
        }
        for rule in &manifest.rules {
            let owner = format!("rule {}", rule.id.0);
            if rule.rationale.trim().is_empty() {
                self.add(
                    Kind::NoRationale,
                    &rule.id.0,
                    format!("{owner} has no rationale; say why its tests cover its paths"),
                );
            }
            rule.globs.0.iter().for_each(|glob| self.check_glob(&owner, glob));
            rule.tests
                .iter()
                .try_for_each(|test| self.check_test(&owner, rule.suite.as_ref(), test))?;
        }
        manifest
            .fallback_globs
            .iter()
            .flat_map(|it| &it.0)
            .for_each(|it| self.check_glob("fallback_globs", it));
        manifest.ignore_globs.0.iter().for_each(|it| self.check_glob("ignore_globs", it));
        for (name, globs) in &manifest.components {
            globs.0.iter().for_each(|it| self.check_glob(&format!("component {name}"), it));
        }
        Ok(())
    }

    fn check_glob(&mut self, owner: &str, glob: &PathGlob) {
        if !self.paths.iter().any(|path| glob.matches(path)) {
            let message = format!(
                "the glob {} of {owner} matches no file; correct or remove it",
                glob.as_str()
            );
            self.add(Kind::UnusedGlob, glob.as_str(), message);
        }
    }

    /// The tests that an entry's pattern matches, each with its suite.
    pub fn tests_matching(
        &self,
        named: Option<&Name>,
        pattern: &TestPattern,
    ) -> Result<Vec<(Option<String>, String)>> {
        let mut tests = Vec::new();
        for (suite, graph) in
            self.graphs.iter().filter(|(suite, _)| is_for(named, suite.as_deref()))
        {
            tests.extend(
                tests_matching(graph, pattern)?.into_iter().map(|test| (suite.clone(), test)),
            );
        }
        Ok(tests)
    }

    fn check_test(
        &mut self,
        owner: &str,
        named: Option<&Name>,
        pattern: &TestPattern,
    ) -> Result<()> {
        let graphs = self.graphs.iter().filter(|(suite, _)| is_for(named, suite.as_deref()));
        let graph = Graph::new(graphs.flat_map(|(_, graph)| graph.layers()).cloned().collect());
        if !self.graphs.is_empty() && self.tests_matching(named, pattern)?.is_empty() {
            let message = format!("{owner} {}, so every test runs", no_such_test(&graph, pattern)?);
            self.add(Kind::UnknownTest, pattern.as_str(), message);
        }
        Ok(())
    }

    fn check_new_path(&mut self, path: &str) {
        if let Some(glob) = self.manifest.review(path).unreviewed {
            let message = format!(
                "{path} is new, and only the fallback glob {glob} covers it; add a rule that names its tests"
            );
            self.add(Kind::OnlyFallback, path, message);
        }
    }
}
