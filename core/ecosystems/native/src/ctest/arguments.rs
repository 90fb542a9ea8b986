//! What a user may hand to CTest.

use testwake_ecosystem::options::{Argument, Options};

#[rustfmt::skip]
pub(super) const OPTIONS: Options = Options {
    harmless: &[
        "-j=N", "--parallel=N", "--test-load=", "--stop-on-failure",
        // What it prints.
        "-V", "-VV", "--verbose", "--extra-verbose", "--debug", "-Q", "--quiet", "--progress",
        "--output-on-failure", "-O=", "--output-log=", "--max-width=", "--no-label-summary",
        "--no-subproject-summary", "--test-output-size-passed=", "--test-output-size-failed=",
        "--test-output-truncation=", "--no-compress-output", "--no-tests=",
        // Filters of whole tests.
        "-R=", "--tests-regex=", "-E=", "--exclude-regex=", "-L=", "--label-regex=", "-LE=",
        "--label-exclude=", "-I=", "--tests-information=", "-U", "--union", "--rerun-failed",
        "--out-of-date", "--tests-from-file=", "--exclude-from-file=",
        // Every try is reported.
        "--repeat=", "--repeat-until-fail=",
        // A pass stands on its configuration.
        "-C=", "--build-config=",
    ],
    others: &["--preset=", "--presets-file="],
};

const CONFIGURATION: [&str; 2] = ["-C", "--build-config"];
const PRESET: [&str; 2] = ["--preset", "--presets-file"];

/// These garble a list of tests, or hide it.
const PRINTING: [&str; 9] =
    ["-V", "-VV", "--verbose", "--extra-verbose", "--debug", "-Q", "--quiet", "-O", "--output-log"];

/// The filters that a later `-I` does not overrule.
const LASTING_FILTERS: [&str; 4] =
    ["--rerun-failed", "--out-of-date", "--tests-from-file", "--exclude-from-file"];

pub(super) struct Arguments<'a> {
    options: Vec<Argument<'a>>,
    /// The `--`, and the words after it, which CTest hands to each test.
    pub for_tests: &'a [String],
}

impl<'a> Arguments<'a> {
    pub fn new(words: &'a [String]) -> Self {
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        Self { options: OPTIONS.split(&words[..end]), for_tests: &words[end..] }
    }

    pub fn configuration(&self) -> Option<&'a str> {
        self.options.iter().rfind(|option| CONFIGURATION.contains(&option.name))?.value
    }

    pub fn preset_name(&self) -> Option<&'a str> {
        self.options.iter().rfind(|option| option.name == "--preset")?.value
    }

    fn words(&self, keep: impl Fn(&str) -> bool) -> Vec<&'a str> {
        // The configuration is given anew, in the one spelling that every version takes.
        let kept = self
            .options
            .iter()
            .filter(|option| keep(option.name) && !CONFIGURATION.contains(&option.name));
        kept.flat_map(|option| option.words).map(String::as_str).collect()
    }

    pub fn preset(&self) -> Vec<&'a str> {
        self.words(|name| PRESET.contains(&name))
    }

    pub fn for_listing(&self) -> Vec<&'a str> {
        self.words(|name| !PRINTING.contains(&name))
    }

    /// For a run of tests that [`by_number`] names.
    pub fn for_running(&self) -> Vec<&'a str> {
        self.words(|name| !LASTING_FILTERS.contains(&name))
    }

    pub fn may_repeat(&self) -> bool {
        self.options.iter().any(|option| ["--repeat", "--preset"].contains(&option.name))
    }
}

/// Options that choose exactly the tests with these numbers, whatever names, labels and numbers
/// were given before. Only in a union does CTest count every test, and not those that filters leave.
pub(super) fn by_number(numbers: &str) -> [&str; 7] {
    ["-R", "^$", "-I", numbers, "-FA", ".*", "--union"]
}
