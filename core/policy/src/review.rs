//! What a manifest says of one changed path.

use crate::{Manifest, Rule, is_for};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review<'m> {
    /// The indexes of the rules that match it.
    pub rules: Vec<usize>,
    /// The fallback glob that covers it, if no rule does. Everything then runs.
    pub unreviewed: Option<&'m str>,
    /// Whether the manifest answers for it, so that only rules and real edges select.
    pub is_covered: bool,
    pub ignored: bool,
}

impl Manifest {
    /// What it says for any suite.
    pub fn review(&self, path: &str) -> Review<'_> {
        self.review_where(path, |_| true)
    }

    /// A rule that names another suite says nothing of what this one's tests need.
    pub fn review_for(&self, suite: Option<&str>, path: &str) -> Review<'_> {
        self.review_where(path, |rule| is_for(rule.suite.as_ref(), suite))
    }

    fn review_where(&self, path: &str, applies: impl Fn(&Rule) -> bool) -> Review<'_> {
        let matching = self.rules.iter().enumerate().filter(|(_, rule)| rule.globs.matches(path));
        let rules: Vec<usize> = matching.map(|(index, _)| index).collect();
        let mapped = rules
            .iter()
            .any(|&index| applies(&self.rules[index]) && !self.rules[index].tests.is_empty());
        let fallback = self.fallback_globs.as_ref().map(|globs| globs.find(path));
        let ignored = self.ignore_globs.matches(path);
        Review {
            unreviewed: fallback.flatten().filter(|_| rules.is_empty()).map(|it| it.as_str()),
            is_covered: mapped || ignored || matches!(fallback, Some(None)),
            rules,
            ignored,
        }
    }

    /// The components that claim `path`.
    pub fn components_of<'m>(&'m self, path: &str) -> impl Iterator<Item = &'m str> {
        let claiming = self.components.iter().filter(move |(_, globs)| globs.matches(path));
        claiming.map(|(name, _)| name.as_str())
    }
}

/// Whether no test is taken to read this file unless an edge says so: prose, and the files of git's
/// and ours.
pub fn is_prose(path: &str) -> bool {
    const NOTES: [&str; 9] = [
        "README",
        "LICENSE",
        "LICENCE",
        "COPYING",
        "NOTICE",
        "AUTHORS",
        "CHANGELOG",
        "CHANGES",
        "CONTRIBUTING",
    ];
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    [".md", ".markdown", ".rst", ".adoc"].iter().any(|extension| name.ends_with(extension))
        || NOTES.contains(&name.strip_suffix(".txt").unwrap_or(name))
        || name == ".gitignore"
        || folders.split('/').any(|folder| folder == ".testwake")
}
