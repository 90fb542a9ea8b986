//! Finds what a change selects no longer, because the manifest was edited since the base.

use std::collections::BTreeMap;

use testwake_model::Result;
use testwake_model::words::some;
use testwake_policy::{Manifest, Name, Rule, TestPattern, is_for};

use super::PolicyFindingKind as Kind;
use super::check::Checker;

/// A test's suite and id.
type Test = (Option<String>, String);

fn names((named, pattern): (Option<&Name>, &TestPattern), (suite, id): &Test) -> bool {
    pattern.matches(id) && (suite.is_none() || is_for(named, suite.as_deref()))
}

impl Checker<'_> {
    pub(super) fn check_selection(&mut self, old: &Manifest) -> Result<()> {
        self.check_unconditional(old)?;
        self.check_fallback(old);
        old.rules.iter().try_for_each(|rule| self.check_rule(rule))?;
        self.check_ignored(old);
        Ok(())
    }

    /// The tests that a pattern matches. If none is known to, the pattern stands for itself.
    fn tests_of(&self, named: Option<&Name>, pattern: &TestPattern) -> Result<Vec<Test>> {
        let tests = self.tests_matching(named, pattern)?;
        let itself = (named.map(|Name(name)| name.clone()), pattern.as_str().to_owned());
        Ok(if tests.is_empty() { vec![itself] } else { tests })
    }

    fn check_unconditional(&mut self, old: &Manifest) -> Result<()> {
        let manifest = self.manifest;
        for (named, pattern) in
            old.unconditional.iter().map(|entry| (entry.suite.as_ref(), &entry.test))
        {
            let is_lost = |test: &&Test| !manifest.patterns().any(|kept| names(kept, test));
            if let Some((_, test)) = self.tests_of(named, pattern)?.iter().find(is_lost) {
                let message = format!(
                    "{test} is no longer unconditional, and no rule names it; restore it, or add a narrower rule"
                );
                self.add(Kind::UnconditionalRemoved, pattern.as_str(), message);
            }
        }
        Ok(())
    }

    /// Each path of an old rule must still select each of its tests.
    fn check_rule(&mut self, old: &Rule) -> Result<()> {
        let (manifest, mut tests) = (self.manifest, Vec::new());
        for pattern in &old.tests {
            tests.extend(self.tests_of(old.suite.as_ref(), pattern)?);
        }
        tests.retain(|test| {
            !manifest
                .unconditional
                .iter()
                .any(|entry| names((entry.suite.as_ref(), &entry.test), test))
        });
        // Paths that match the same rules select the same tests, so one speaks for them all.
        let mut examples = BTreeMap::new();
        for path in self.paths.iter().filter(|path| old.globs.matches(path)) {
            let review = manifest.review(path);
            if review.unreviewed.is_none() {
                examples.entry(review.rules).or_insert(path);
            }
        }
        let message = examples.iter().find_map(|(rules, path)| {
            let keeps = |rule: &Rule, test| {
                rule.tests.iter().any(|kept| names((rule.suite.as_ref(), kept), test))
            };
            let (_, test) = tests
                .iter()
                .find(|test| !rules.iter().any(|&rule| keeps(&manifest.rules[rule], test)))?;
            Some(format!("rule {} mapped {path} to {test}, and now no rule does", old.id.0))
        });
        message.into_iter().for_each(|message| self.add(Kind::GateWeakened, &old.id.0, message));
        Ok(())
    }

    /// Paths that caused a fallback, and are now under `ignore_globs` or outside `fallback_globs`.
    fn check_ignored(&mut self, old: &Manifest) {
        let (manifest, mut by_cause) = (self.manifest, BTreeMap::<_, Vec<String>>::new());
        for path in &self.paths {
            let (before, now) = (old.review(path), manifest.review(path));
            let is_mapped = now.rules.iter().any(|&rule| !manifest.rules[rule].tests.is_empty());
            // The loss of a fallback glob has a finding of its own.
            let is_reported = before.unreviewed.is_some() && now.rules.is_empty();
            if !before.is_covered
                && now.is_covered
                && now.unreviewed.is_none()
                && !is_mapped
                && !is_reported
            {
                let glob = manifest.ignore_globs.find(path);
                let cause = glob.map_or("fallback_globs", |glob| glob.as_str());
                by_cause.entry(cause).or_default().push(path.clone());
            }
        }
        for (cause, paths) in by_cause {
            let message = format!(
                "because of {cause}, a change to {} now selects only what the graph reaches",
                some(&paths)
            );
            self.add(Kind::GateWeakened, cause, message);
        }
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
