//! Patterns for paths and for test ids.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A glob over paths from the project's root. `*` stays within a folder and `**` crosses any
/// number. A name with no wildcard also stands for all that is below it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathGlob {
    written: String,
    tidy: String,
    matcher: GlobMatcher,
}

impl TryFrom<String> for PathGlob {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let slashed = written.trim().replace('\\', "/");
        let mut tidy = slashed.trim_start_matches("./").trim_start_matches('/').to_owned();
        if written.trim().is_empty() {
            return Err("a glob is empty".into());
        } else if tidy.is_empty() || tidy == "." {
            tidy = "**".into();
        } else if tidy.ends_with('/') {
            tidy += "**";
        }
        let glob = GlobBuilder::new(&tidy).literal_separator(true).build();
        let glob = glob.map_err(|error| format!("{written:?} is no glob: {}", error.kind()))?;
        Ok(Self { written, tidy, matcher: glob.compile_matcher() })
    }
}

impl PathGlob {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// What every path that it matches starts with.
    pub fn prefix(&self) -> &str {
        self.tidy.split(WILDCARDS).next().unwrap_or_default()
    }

    pub fn matches(&self, path: &str) -> bool {
        let rest = path.strip_prefix(self.tidy.as_str());
        rest.is_some_and(|it| it.is_empty() || it.starts_with('/')) || self.matcher.is_match(path)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct PathGlobs(pub Vec<PathGlob>);

impl PathGlobs {
    /// The first glob that matches.
    pub fn find(&self, path: &str) -> Option<&PathGlob> {
        self.0.iter().find(|glob| glob.matches(path))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.find(path).is_some()
    }
}

/// A test's id, the start of one up to `::` or `[`, or a glob over ids in which `*` is any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TestPattern {
    id: String,
    matcher: Option<GlobMatcher>,
}

impl TryFrom<String> for TestPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let id = written.trim().to_owned();
        if id.is_empty() {
            return Err("a test's id is empty".into());
        }
        // An id may hold a lone bracket, and is then no glob.
        let glob = id.contains(WILDCARDS).then(|| GlobBuilder::new(&id).build().ok()).flatten();
        Ok(Self { matcher: glob.map(|it| it.compile_matcher()), id })
    }
}

impl TestPattern {
    pub fn as_str(&self) -> &str {
        &self.id
    }

    /// What every id that it matches starts with.
    pub fn prefix(&self) -> &str {
        self.id.split(WILDCARDS).next().unwrap_or_default()
    }

    pub fn matches(&self, test: &str) -> bool {
        let rest = test.strip_prefix(self.id.as_str());
        rest.is_some_and(|it| it.is_empty() || it.starts_with("::") || it.starts_with('['))
            || self.matcher.as_ref().is_some_and(|it| it.is_match(test))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_globs() {
        for (glob, path, expected) in [
            ("src/**", "src/a/b.c", true),
            ("src/*.c", "src/a/b.c", false),
            ("meson.build", "src/meson.build", false),
            ("**/meson.build", "meson.build", true),
            ("src", "src/a/b.c", true),
            ("src", "src2/b.c", false),
            (" ./src/ ", "src/a/b.c", true),
            (r"src\parser\**", "src/parser/a.c", true),
            ("app/[id].ts", "app/[id].ts", true),
            ("./", "a/b", true),
        ] {
            let matches = PathGlob::try_from(glob.to_owned()).unwrap().matches(path);
            assert_eq!(matches, expected, "{glob} on {path}");
        }
    }

    #[test]
    fn test_patterns() {
        for (pattern, test, expected) in [
            ("demo:parse", "demo:parse", true),
            ("demo:parse", "demo:parser", false),
            ("demo:*", "demo:a/b", true),
            ("tests/test_a.py", "tests/test_a.py::test_x", true),
            ("t.py::test_x", "t.py::test_x[1]", true),
            ("t.py::test_x[1]", "t.py::test_x[1]", true),
            ("t.py::test_x[[]", "t.py::test_x[[]", true),
        ] {
            let matches = TestPattern::try_from(pattern.to_owned()).unwrap().matches(test);
            assert_eq!(matches, expected, "{pattern} on {test}");
        }
    }
}
