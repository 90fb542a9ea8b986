//! Finds what a reviewer of the manifest should look at.

use std::path::Path;

use testwake_graph::Graph;
use testwake_policy::{FILE_NAME, Manifest, PathGlob, TestPattern};

use super::{PolicyCheck, PolicyFinding, PolicyFindingKind as Kind};
use crate::git::{self, Side};
use crate::policy::Policy;
use crate::selecting::rules::{no_such_test, tests_matching};
use crate::{Error, REPLY_VERSION, Result, Workspace, text};

struct Checker<'a> {
    manifest: &'a Manifest,
    text: String,
    paths: Vec<String>,
    /// Absent if the tests cannot be listed.
    graph: Option<Graph>,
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
            // A manifest outside the repository has no past, and an invalid one covered nothing.
            let old = diff.read(Side::Base, &[&policy.path]).ok().and_then(|mut it| it.pop()?);
            if let Some(old) =
                old.and_then(|bytes| Manifest::parse(&text::decode(&bytes).ok()?).ok())
            {
                checker.check_unconditional(&old)?;
                checker.check_fallback(&old);
            }
        }
        Ok(checker.findings)
    }
}

impl Checker<'_> {
    fn add(&mut self, kind: Kind, subject: &str, message: String) {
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

    fn check_unconditional(&mut self, old: &Manifest) -> Result<()> {
        let manifest = self.manifest;
        let kept = manifest
            .unconditional
            .iter()
            .map(|it| &it.test)
            .chain(manifest.rules.iter().flat_map(|it| &it.tests));
        for pattern in old.unconditional.iter().map(|it| &it.test) {
            // A test that is itself gone has no coverage to lose.
            let tests =
                self.graph.as_ref().map(|graph| tests_matching(graph, pattern)).transpose()?;
            let tests = tests.unwrap_or_else(|| vec![pattern.as_str().to_owned()]);
            if let Some(test) = tests.iter().find(|test| !kept.clone().any(|it| it.matches(test))) {
                let message = format!(
                    "{test} is no longer unconditional, and no rule names it; restore it, or add a narrower rule"
                );
                self.add(Kind::UnconditionalRemoved, pattern.as_str(), message);
            }
        }
        Ok(())
    }

    fn check_fallback(&mut self, old: &Manifest) {
        let is_bare = |path: &&String| {
            let review = self.manifest.review(path);
            review.rules.is_empty() && review.unreviewed.is_none()
        };
        let bare: Vec<String> = self.paths.iter().filter(is_bare).cloned().collect();
        for glob in old.fallback_globs.iter().flat_map(|it| &it.0) {
            let mut lost = bare.iter().filter(|path| glob.matches(path));
            let Some(first) = lost.next() else { continue };
            let more = match lost.count() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            let message = format!(
                "the fallback glob {} was removed, and no rule matches {first}{more}; restore it, or add a narrower rule",
                glob.as_str()
            );
            self.add(Kind::FallbackRemoved, glob.as_str(), message);
        }
    }
}
