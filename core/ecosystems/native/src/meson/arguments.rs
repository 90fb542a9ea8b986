//! What a user may hand to `meson test`.

use testwake_ecosystem::options::Options;

#[rustfmt::skip]
const OPTIONS: Options = Options {
    harmless: &[
        "-j=", "--num-processes=", "-k=", "--maxfail=", "--no-rebuild",
        // What it prints.
        "-v", "--verbose", "-q", "--quiet", "--print-errorlogs", "--max-lines=",
        // Filters of whole tests.
        "--suite=", "--no-suite=", "--exclude=", "--slice=",
        // Every try is reported.
        "--repeat=",
    ],
    others: &[
        "--", "--benchmark", "--gdb", "--gdb-path=", "-i", "--interactive", "--logbase=",
        "--no-stdsplit", "--setup=", "--test-args=", "-t=", "--timeout-multiplier=", "--wrapper=",
    ],
};

pub(super) struct Arguments<'a> {
    /// Without the names and slices that choose tests, which our own list of names replaces.
    pub for_running: Vec<&'a String>,
    pub repeats: usize,
    pub are_harmless: bool,
    pub names_setup: bool,
}

impl<'a> Arguments<'a> {
    pub fn new(words: &'a [String]) -> Self {
        let mut this =
            Self { for_running: Vec::new(), repeats: 1, are_harmless: true, names_setup: false };
        // After an option that we do not know, a word may be its value.
        let (mut may_be_value, mut only_names) = (false, false);
        for argument in OPTIONS.split(words) {
            only_names |= argument.name == "--";
            if only_names || !argument.name.starts_with('-') && !may_be_value {
                continue;
            }
            may_be_value = argument.name.starts_with('-') && !OPTIONS.knows(argument.name);
            this.are_harmless &= OPTIONS.is_harmless(&argument);
            this.names_setup |= argument.name == "--setup";
            if argument.name == "--repeat" {
                this.repeats = argument.value.and_then(|count| count.parse().ok()).unwrap_or(1);
            }
            if argument.name != "--slice" {
                this.for_running.extend(argument.words);
            }
        }
        this
    }
}
