//! Runs tests with `bazel test`.

use testwake_ecosystem::options::Options;
use testwake_ecosystem::{Job, NONE_ADMITTED, Ran, Setup};
use testwake_model::{Error, Result};
use testwake_project::paths;
use testwake_project::process::Exit;

use crate::events;
use crate::program::Program;
use crate::workspace::Workspace;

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

#[rustfmt::skip]
pub(crate) const OPTIONS: Options = Options {
    harmless: &[
        "-j=", "--jobs=", "--local_test_jobs=", "--loading_phase_threads=",
        // What it prints. Streamed output also turns sharding and remote execution off.
        "--test_output=summary", "--test_output=errors", "--test_output=all", "--test_summary=",
        "--color=", "--curses=", "--show_progress", "--noshow_progress", "--show_result=",
        "--show_timestamps", "--verbose_failures", "--noverbose_failures", "--announce_rc",
        "--noannounce_rc", "-s", "--subcommands", "--test_verbose_timeout_warnings",
        // Filters of whole tests.
        "--test_tag_filters=", "--test_size_filters=", "--test_timeout_filters=",
        "--test_lang_filters=", "--build_tag_filters=", "--build_tests_only",
        // Every run is reported.
        "--runs_per_test=",
        // Our own options overrule these.
        "-k", "--keep_going", "--nokeep_going", "--cache_test_results", "--nocache_test_results",
        "--flaky_test_attempts=",
    ],
    others: &[],
};

/// How Bazel says that it built what it was asked for, and found no test among it.
const NO_TESTS: Exit = Exit::Code(4);

pub(crate) fn run(setup: &Setup, job: &Job<'_>) -> Result<Ran> {
    // The events hold the whole environment, so they stay in the job's folder.
    let (list, events) = (job.folder.join("tests.txt"), job.folder.join("events.json"));
    std::fs::write(&list, job.tests.join("\n") + "\n").map_err(Error::io(&list))?;
    // The root's path may hold a space, which some wrapper scripts would split at.
    let workspace = Workspace::of(setup);
    let from_workspace = |file| paths::relative(&workspace.folder, file);
    let mut command = Program(setup).command();
    command.args(["test", "--test_output=errors"]).args(&setup.settings.args).args(ALWAYS);
    command.args(ALL_OUTPUT.iter().filter(|_| job.all_output));
    command.arg(format!("--target_pattern_file={}", from_workspace(&list)));
    command.arg(format!("--build_event_json_file={}", from_workspace(&events)));
    let mut ran = Ran::new(job.console.run(&mut command)?, Ok(Vec::new()));
    let read = events::read(&events, job.tests, &mut ran);
    ran.problems.extend(read.err().map(|error| error.to_string()));
    if ran.left_out.len() == job.tests.len() {
        if ran.exit == NO_TESTS {
            ran.exit = Exit::Success;
        }
        ran.problems.extend(job.everything.then(|| NONE_ADMITTED.to_owned()));
    }
    Ok(ran)
}
