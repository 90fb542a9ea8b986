//! The commands around the manifest: `gate`, `policy` and `init`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use testwake::{
    GateReport, GateRequest, MANIFEST_SCHEMA, PolicyCheck, Shard, StepStatus, Workspace,
};

use crate::console::{Console, ERROR, GOOD, STRONG, Stream, WARNING, escape};
use crate::exit::{self, FAILURE, Failure, SUCCESS};
use crate::flags::{Init, Policy, Setup, Suite};
use crate::print::words::{self, count, list};
use crate::{print, progress};

/// How many of the tests that fail the gate are named.
const FAILURES_SHOWN: usize = 20;

#[derive(Args)]
pub struct Gate {
    /// How thorough to be
    #[arg(long, value_enum, default_value_t)]
    tier: Tier,

    /// The git ref that the pr tier compares with [default: the CI service's target branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,

    /// Run the selection this many times, to gather evidence of flakes
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    test_repetitions: Option<u32>,

    /// End a build, an attempt or a step that takes longer
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    timeout: Option<f64>,

    /// Run part I, from 1, of N parts; a test's id decides its part
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Split as this file from `testwake plan` says, which balances the parts by duration
    #[arg(long, value_name = "FILE", requires = "shard")]
    shard_plan: Option<PathBuf>,

    /// Run every test anyway, and report the failures that would have been skipped
    #[arg(long)]
    audit: bool,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    suite: Suite,

    #[command(flatten)]
    policy: Policy,

    /// Print the reply as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Tier {
    /// New scan findings, the impacted tests once, and the checks
    #[default]
    Pr,
    /// Every test three times, and the checks
    Nightly,
    /// Every test, the checks, the coverage floor and the smoke commands
    Release,
}

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Report what a reviewer should look at; exit 1 if there is anything
    Check {
        /// Also report new paths and lost coverage since the merge base with this git ref
        #[arg(long, value_name = "REF")]
        base: Option<String>,
        #[command(flatten)]
        policy: Policy,
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print draft rules, from the graph and the recorded evidence
    Suggest {
        #[command(flatten)]
        policy: Policy,
        /// The draft is JSON either way
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Print the manifest's JSON Schema
    Schema,
}

pub fn gate(workspace: Workspace, flags: &Gate, console: &mut Console) -> Result<i32, Failure> {
    let mut request = GateRequest::default();
    request.tier = match flags.tier {
        Tier::Pr => testwake::Tier::Pr,
        Tier::Nightly => testwake::Tier::Nightly,
        Tier::Release => testwake::Tier::Release,
    };
    request.base = flags.base.clone();
    request.repetitions = flags.test_repetitions;
    request.timeout = flags.timeout;
    request.shard = flags.shard;
    request.shard_plan = flags.shard_plan.clone();
    request.audit = flags.audit;
    request.runner = flags.setup.runner;
    request.suite = flags.suite.suite.clone();
    request.build_dir = flags.setup.build_dir.clone();
    request.manifest = flags.policy.manifest.clone();
    let report = progress::show(workspace, &console.err, "starting", |it| it.gate(&request))?;
    let out = &mut console.out;
    exit::unless_closed_pipe(if flags.json {
        print::json(out, &report)
    } else {
        print_gate(out, &report)
    })?;
    Ok(if report.passed { SUCCESS } else { FAILURE })
}

fn print_gate(out: &mut Stream, report: &GateReport) -> io::Result<()> {
    for (label, items) in [("changed", &report.changed_paths), ("rules", &report.matched_rules)] {
        if !items.is_empty() {
            out.note(STRONG, label, &list(items))?;
        }
    }
    words::warnings(out, "fallback", report.fallbacks.iter().map(|it| &it.message))?;
    words::causes(out, &report.causes)?;
    let (known, attempts) =
        (count(report.tests_known, "test"), count(report.repetitions as usize, "attempt"));
    out.note(STRONG, "selected", &format!("{} of {known}, {attempts}", report.tests.len()))?;
    let mut failing = report.tests.iter().filter(|it| !it.classification.passes());
    for test in failing.by_ref().take(FAILURES_SHOWN) {
        let attempts: Vec<_> = test.attempts.iter().map(words::code).collect();
        out.note(
            ERROR,
            &words::code(test.classification),
            &format!("{} ({})", words::labelled(&test.suite, &test.id), attempts.join(", ")),
        )?;
    }
    if let more @ 1.. = failing.count() {
        writeln!(out, "and {more} more")?;
    }
    report.problems.iter().try_for_each(|problem| out.note(ERROR, "error", problem))?;
    for step in &report.steps {
        let (style, log) = match step.status {
            StepStatus::Pass => (GOOD, None),
            StepStatus::Fail => (ERROR, step.log.as_ref()),
            _ => (WARNING, None),
        };
        let see = log.map(|log| format!("; see {log}")).unwrap_or_default();
        out.note(style, &words::code(step.kind), &format!("{}: {}{see}", step.id, step.detail))?;
    }
    report.audit.iter().try_for_each(|it| print::audit(out, it))?;
    words::warnings(out, "warning", report.warnings.iter())?;
    words::warnings(out, "warning", report.findings.iter().map(|it| &it.message))?;
    let (style, verdict) = if report.passed { (GOOD, "passed") } else { (ERROR, "failed") };
    out.note(
        style,
        verdict,
        &format!(
            "the {} gate; its report is in {}",
            words::code(report.tier),
            report.folder.display()
        ),
    )
}

pub fn policy(
    workspace: Workspace,
    command: &PolicyCommand,
    console: &mut Console,
) -> Result<i32, Failure> {
    let Console { out, err } = console;
    match command {
        PolicyCommand::Check { base, policy, json } => {
            let check =
                |it: &Workspace| it.check_policy(policy.manifest.as_deref(), base.as_deref());
            let reply = progress::show(workspace, err, "checking", check)?;
            exit::unless_closed_pipe(if *json {
                print::json(out, &reply)
            } else {
                print_check(out, &reply)
            })?;
            return Ok(if reply.findings.is_empty() { SUCCESS } else { FAILURE });
        }
        PolicyCommand::Suggest { policy, .. } => {
            let draft = progress::show(workspace, err, "drafting", |it| {
                it.suggest_rules(policy.manifest.as_deref())
            })?;
            print::json(out, &draft).and_then(|()| out.flush())?;
            let advice = match draft.rules.len() {
                0 => "no rule; every file that a test is known to depend on has one, or nothing is recorded yet".into(),
                rules => format!("{}; review each, give it a rationale, and copy it into the manifest", count(rules, "rule")),
            };
            let _ = err.note(STRONG, "drafted", &advice);
            if !draft.ignore_globs.is_empty() {
                let advice = format!(
                    "{} to ignore; copy those that no test can need",
                    count(draft.ignore_globs.len(), "glob")
                );
                let _ = err.note(STRONG, "drafted", &advice);
            }
        }
        PolicyCommand::Schema => out.write_all(MANIFEST_SCHEMA.as_bytes())?,
    }
    Ok(SUCCESS)
}

fn print_check(out: &mut Stream, check: &PolicyCheck) -> io::Result<()> {
    for finding in &check.findings {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        writeln!(
            out,
            "{}{line}: {}",
            out.paint(WARNING, escape(&check.manifest)),
            escape(&finding.message)
        )?;
    }
    match check.findings.len() {
        0 => out.note(GOOD, "passed", &format!("{} has no findings", check.manifest)),
        findings => out.note(ERROR, "failed", &count(findings, "finding")),
    }
}

pub fn init(workspace: &Workspace, flags: &Init, out: &mut Stream) -> Result<(), Failure> {
    let reply = workspace.init(&flags.request())?;
    if flags.json {
        return Ok(print::json(out, &reply)?);
    }
    let (file, runner) = (reply.manifest.display(), words::runners(reply.runner, &reply.suites));
    out.note(GOOD, "wrote", &format!("{file}, for {runner}"))?;
    if !reply.ignore_globs.is_empty() {
        let ignored = format!("{}; take out any that a test reads", list(&reply.ignore_globs));
        out.note(WARNING, "ignores", &ignored)?;
    }
    Ok(out.note(
        STRONG,
        "next",
        "commit it, and run `testwake gate --base main`; `testwake policy suggest` drafts rules",
    )?)
}
