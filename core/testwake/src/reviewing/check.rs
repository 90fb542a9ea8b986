//! Finds what a reviewer of the manifest should look at.

use std::path::Path;

use testwake_graph::Graph;
use testwake_policy::{FILE_NAME, Manifest, PathGlob, TestPattern};

use super::{PolicyCheck, PolicyFinding, PolicyFindingKind as Kind};
use crate::git::{self, History, Side};
use crate::policy::Policy;
use crate::selecting::rules::{no_such_test, tests_matching};
use crate::{Error, REPLY_VERSION, Result, Workspace, text};

pub(super) struct Checker<'a> {
    pub manifest: &'a Manifest,
    text: String,
    pub paths: Vec<String>,
    /// Absent if the tests cannot be listed.
    pub graph: Option<Graph>,
    findings: Vec<PolicyFinding>,
}

impl Workspace {
    /// Reviews the manifest, and with `base` also what has changed since the merge base with that
    /// ref. A manifest that is missing or invalid is an error.
    pub fn check_policy(&self, manifest: Option<&Path>, base: Option<&str>) -> Result<PolicyCheck> {
        let policy = self.policy(Some(manifest.unwrap_or(&self.root().join(FILE_NAME))));
        let findings = self.findings(&policy, base)?;
        Ok(PolicyCheck { version: REPLY_VERSION, manifest: policy.path, findings })
    }

    pub(crate) fn findings(
        &self,
        policy: &Policy,
        base: Option<&str>,
    ) -> Result<Vec<PolicyFinding>> {
        policy.problem.clone().map_or(Ok(()), |problem| Err(Error::InvalidManifest(problem)))?;
        let bytes = std::fs::read(self.root().join(&policy.path)).unwrap_or_default();
        let text = text::decode(&bytes).unwrap_or_default().into_owned();
        let mut checker = Checker {
            manifest: &policy.manifest,
            text,
            paths: self.paths()?,
            graph: None,
            findings: Vec::new(),
        };
        checker.paths.sort_unstable();
        let names_tests = !policy.manifest.unconditional.is_empty()
            || policy.manifest.rules.iter().any(|it| !it.tests.is_empty());
        match self.with_detected(policy, |view| Ok(view.graph.clone())) {
            Ok(graph) => checker.graph = Some(graph),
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
            let diff = git::diff(self.root(), base, None).map_err(failed)?;
            let there =
                |it: &&str| checker.paths.binary_search_by(|path| path.as_str().cmp(it)).is_ok();
            let changed: Vec<&str> = diff.paths.iter().map(String::as_str).filter(there).collect();
            let before = diff.read(Side::Base, &changed).map_err(failed)?;
            for (path, _) in changed
                .iter()
                .zip(before)
                .filter(|(path, old)| old.is_none() && **path != policy.path)
            {
                checker.check_new_path(path);
            }
            let history = History::of(self.root()).map_err(failed)?;
            let merge_base = history.merge_base(base).map_err(failed)?;
            if let Some(old) = policy.committed(&history, &merge_base).map_err(failed)? {
                checker.check_selection(&old)?;
                let old = self.spelled_out(Policy { manifest: old, ..policy.clone() });
                for lost in self.spelled_out(policy.clone()).weakenings(&old) {
                    checker.add(Kind::GateWeakened, &lost.subject, lost.message);
                }
            }
        }
        Ok(checker.findings)
    }

    /// The manifest with the runner that the gate would use, so that naming that one is no change.
    fn spelled_out(&self, mut policy: Policy) -> Manifest {
        if let Ok(setup) = self.gate_setup(&policy, None, None) {
            let runner = &mut policy.manifest.runner;
            (runner.kind, runner.build_dir) = (Some(setup.kind), Some(setup.build_dir));
        }
        policy.manifest
    }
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
            self.check_test("unconditional", &entry.test)?;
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
            rule.tests.iter().try_for_each(|test| self.check_test(&owner, test))?;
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

    fn check_test(&mut self, owner: &str, pattern: &TestPattern) -> Result<()> {
        if let Some(graph) = &self.graph
            && tests_matching(graph, pattern)?.is_empty()
        {
            let message = format!("{owner} {}, so every test runs", no_such_test(graph, pattern)?);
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
