//! `replay`: its flags, and its reply as a table.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use testwake::{Progress, Replay, ReplayCause, ReplayRequest, ReplayedCommit, Workspace};

use crate::console::{Console, ERROR, FAINT, GOOD, STRONG, Stream, WARNING, escape};
use crate::exit::Failure;
use crate::flags::{Policy, Setup, Suite};
use crate::print::words::{count, list};
use crate::{print, progress};

const CAUSES_SHOWN: usize = 5;

#[derive(Args)]
pub struct Flags {
    /// How many first-parent commits to replay [default: 20, or as many as there are]
    #[arg(long, value_name = "N")]
    commits: Option<usize>,

    /// The last commit to replay [default: HEAD]
    #[arg(long, value_name = "REF")]
    to: Option<String>,

    /// A shell command to run in the clone at each commit, such as one that installs packages
    #[arg(long = "setup", value_name = "COMMAND")]
    setup_command: Option<String>,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    policy: Policy,

    #[command(flatten)]
    suite: Suite,

    /// Where to write the page [default: a new file in the temporary folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Print the reply as JSON
    #[arg(long)]
    json: bool,

    /// Further arguments for the runner
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl Flags {
    fn request(self) -> ReplayRequest {
        let mut request = ReplayRequest::default();
        request.commits = self.commits;
        request.to = self.to;
        request.setup = self.setup_command;
        request.runner = self.setup.runner;
        request.build_dir = self.setup.build_dir;
        request.manifest = self.policy.manifest;
        request.suite = self.suite.suite;
        request.args = self.args;
        request.output = self.output;
        request
    }
}

pub fn replay(
    mut workspace: Workspace,
    flags: Flags,
    console: &mut Console,
) -> Result<(), Failure> {
    let (Console { out, err }, is_json, request) = (console, flags.json, flags.request());
    // A replay lasts long enough for a log to need signs of life too.
    if !err.is_terminal() {
        workspace.on_progress(|step: Progress| {
            _ = writeln!(io::stderr(), "{}", progress::describe(step))
        });
    }
    let reply = progress::show(workspace, err, "cloning", |workspace| workspace.replay(&request))?;
    if is_json {
        return Ok(print::json(out, &reply)?);
    }
    table(out, &reply.commits)?;
    causes(out, &reply.causes)?;
    failures(out, &reply)?;
    Ok(totals(out, &reply)?)
}

fn short(commit: &ReplayedCommit) -> &str {
    &commit.commit[..8]
}

fn table(out: &mut Stream, commits: &[ReplayedCommit]) -> io::Result<()> {
    let heading = format!(
        "{:8}  {:>15}  {:>5}  {:>16}  {:>6}  subject",
        "commit", "tests", "share", "CPU seconds", "missed"
    );
    writeln!(out, "{}", out.paint(STRONG, heading))?;
    for commit in commits {
        let figures = if commit.problem.is_some() {
            out.paint(WARNING, format!("{:>15}{:33}", "passed over", "")).to_string()
        } else {
            let tests = format!("{} of {}", commit.selected, commit.tests);
            let share = 100.0 * commit.selected as f64 / commit.tests.max(1) as f64;
            let cpu = format!("{:.1} of {:.1}", commit.cpu_selected, commit.cpu_full);
            let style = if commit.missed.is_empty() { FAINT } else { ERROR };
            let missed = out.paint(style, format!("{:>6}", commit.missed.len()));
            format!("{tests:>15}  {share:>4.0}%  {cpu:>16}  {missed}")
        };
        writeln!(out, "{}  {figures}  {}", short(commit), escape(&commit.subject))?;
    }
    writeln!(out)
}

fn causes(out: &mut Stream, causes: &[ReplayCause]) -> io::Result<()> {
    if causes.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", out.paint(STRONG, "what cost the most:"))?;
    for cause in causes.iter().take(CAUSES_SHOWN) {
        let (tests, commits) = (count(cause.tests, "test"), count(cause.commits, "commit"));
        writeln!(out, "  {tests} in {commits}: {}", escape(&cause.summary))?;
        writeln!(out, "    {} {}", out.paint(FAINT, "remedy:"), escape(&cause.remedy))?;
    }
    writeln!(out)
}

fn failures(out: &mut Stream, reply: &Replay) -> io::Result<()> {
    // A problem quotes a program's output, line by line.
    let warn = |out: &mut Stream, label: &str, text: &str| {
        let mut lines = text.lines();
        out.note(WARNING, label, lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| writeln!(out, "{}", escape(line)))
    };
    reply.warnings.iter().try_for_each(|warning| warn(out, "warning", warning))?;
    for commit in &reply.commits {
        if let Some(problem) = &commit.problem {
            warn(out, &format!("passed over {}", short(commit)), problem)?;
        }
        for (style, label, tests) in
            [(ERROR, "missed", &commit.missed), (WARNING, "flaky", &commit.flaky)]
        {
            if !tests.is_empty() {
                out.note(style, &format!("{label} at {}", short(commit)), &list(tests))?;
            }
        }
    }
    Ok(())
}

fn totals(out: &mut Stream, reply: &Replay) -> io::Result<()> {
    let replayed = reply.commits.iter().filter(|commit| commit.problem.is_none()).count();
    let (style, missed) = match reply.missed.len() {
        0 => (GOOD, "no failure".to_owned()),
        missed => (ERROR, count(missed, "failure")),
    };
    let (commits, share, cpu) = (count(replayed, "commit"), 100.0 * reply.share, reply.cpu_ratio);
    let sentence = format!(
        "{commits}: ran {share:.0}% of the tests in {cpu:.2} of the full runs' CPU time, and missed {missed}"
    );
    out.note(style, "replayed", &sentence)?;
    out.note(STRONG, "page", &reply.page.to_string_lossy())
}
