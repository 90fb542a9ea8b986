//! Runs tests with `bazel test`.

use super::events;
use super::program::Program;
use crate::runners::{Job, Ran, Setup};
use crate::{Error, Result};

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

pub(super) fn run(setup: &Setup, job: &Job<'_>) -> Result<Ran> {
    // The events hold the whole environment, so they stay in the job's folder.
    let (list, events) = (job.folder.join("tests.txt"), job.folder.join("events.json"));
    std::fs::write(&list, job.tests.join("\n") + "\n").map_err(Error::io(&list))?;
    // The root's path may hold a space, which some wrapper scripts would split at.
    let from_root = |file| crate::paths::relative(&setup.root, file);
    let mut command = Program(setup).command();
    command.args(["test", "--test_output=errors"]).args(&setup.settings.args).args(ALWAYS);
    command.args(ALL_OUTPUT.iter().filter(|_| job.all_output));
    command.arg(format!("--target_pattern_file={}", from_root(&list)));
    command.arg(format!("--build_event_json_file={}", from_root(&events)));
    let exit = job.console.run(&mut command)?;
    Ok(Ran::new(exit, events::results(&events, job.tests)))
}
