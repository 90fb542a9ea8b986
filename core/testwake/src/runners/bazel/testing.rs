//! Runs tests with `bazel test`.

use super::program::Program;
use super::{Bazel, events};
use crate::runners::{Job, Ran};
use crate::{Error, Outcome, Result, paths};

/// These come after the user's arguments, so that they hold.
const ALWAYS: [&str; 5] = [
    "--cache_test_results=no",
    "--flaky_test_attempts=1",
    "--keep_going",
    "--test_keep_going",
    "--skip_incompatible_explicit_targets",
];

/// Shows all output however long, and none of the commands or options, which hold variables.
const ALL_OUTPUT: [&str; 9] = [
    "--test_output=all",
    "--max_test_output_bytes=-1",
    "--experimental_ui_max_stdouterr_bytes=-1",
    "--ui_event_filters=+stdout,+stderr",
    "--subcommands=false",
    "--noverbose_failures",
    "--nosandbox_debug",
    "--noannounce_rc",
    "--color=no",
];

/// Options that can make a test run only some of its cases.
const NARROWING: [&str; 2] = ["--test_filter", "--test_arg"];

impl Bazel<'_> {
    pub(super) fn test(&self, job: &Job<'_>) -> Result<Ran> {
        // The events hold the whole environment, so they stay in the job's folder.
        let (list, events) = (job.folder.join("tests.txt"), job.folder.join("events.json"));
        std::fs::write(&list, job.tests.join("\n") + "\n").map_err(Error::io(&list))?;
        // The root's path may hold a space, which some wrapper scripts would split at.
        let from_root = |file| paths::relative(&self.setup.root, file);
        let mut command = Program(&self.setup).command();
        command.args(["test", "--test_output=errors"]).args(&self.setup.settings.args).args(ALWAYS);
        command.args(ALL_OUTPUT.iter().filter(|_| job.all_output));
        command.arg(format!("--target_pattern_file={}", from_root(&list)));
        command.arg(format!("--build_event_json_file={}", from_root(&events)));
        let mut ran = Ran::new(job.console.run(&mut command)?, events::results(&events, job.tests));
        if let Some(option) = self.narrowing(job) {
            ran.results.retain(|it| it.outcome == Outcome::Failed);
            let note = format!("{option} may leave out cases, so testwake counts no pass\n");
            job.console.write(note.as_bytes());
        }
        Ok(ran)
    }

    /// The manifest's own arguments are part of how the project tests, so they narrow nothing.
    fn narrowing(&self, job: &Job<'_>) -> Option<&str> {
        let usual =
            self.workspace.policy(job.request.manifest.as_deref()).manifest.runner.args.clone();
        let added = || self.setup.settings.args.iter().filter(|it| !usual.contains(it));
        NARROWING.into_iter().find(|option| added().any(|it| it.starts_with(option)))
    }
}
