//! Each command: one call to the core, and its reply printed.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use testwake::{Error, GcRequest, Selection, Verdict, Workspace};

use crate::args::{Cli, Command};
use crate::console::{Console, Stream};
use crate::exit::{self, FAILURE, Failure, SUCCESS};
use crate::flags::{Format, Run, Select};
use crate::{gate, input, print, progress, replay};

/// Returns the exit code.
pub fn execute(cli: Cli, console: &mut Console) -> Result<i32, Failure> {
    let folder = cli.folder.as_deref();
    let workspace = || Workspace::discover(folder.unwrap_or(Path::new(".")));
    let Console { out, err } = console;
    match cli.command {
        Command::Select(flags) => return select(workspace()?, &flags, folder, console),
        Command::Explain(flags) => {
            let subject = flags.subject(folder)?;
            let explain = |workspace: &Workspace| workspace.explain(&flags.test, &subject);
            let reply = progress::show(workspace()?, err, "explaining", explain)?;
            match flags.format {
                Some(Format::Dot) => print::dot(out, &reply),
                Some(Format::Mermaid) => print::mermaid(out, &reply),
                None if flags.json => print::json(out, &reply),
                None => print::explanation(out, &reply),
            }?;
        }
        Command::Run(flags) => return run(&workspace()?, &flags, folder, console),
        Command::Gate(flags) => return gate::gate(workspace()?, &flags, console),
        Command::Replay(flags) => replay::replay(workspace()?, flags, console)?,
        Command::Plan(flags) => {
            let request = flags.request(folder)?;
            let plan = |workspace: &Workspace| workspace.plan_shards(&request, flags.shards);
            print::json(out, &progress::show(workspace()?, err, "planning", plan)?)?;
        }
        Command::Init(flags) => gate::init(&workspace()?, &flags, out)?,
        Command::Policy(command) => return gate::policy(workspace()?, &command, console),
        Command::Ingest { files, json } => {
            let ingest = |workspace: &Workspace| workspace.ingest_junit(&files);
            let reply = progress::show(workspace()?, err, "reading results", ingest)?;
            if json { print::json(out, &reply) } else { print::ingested(console, &reply) }?;
        }
        Command::Import { file, json } => {
            let workspace = workspace()?;
            let (name, bytes) = input::read(folder, &file)?;
            let import = |workspace: &Workspace| workspace.import(&name, &bytes);
            let reply = progress::show(workspace, err, "importing", import)?;
            if json { print::json(out, &reply) } else { print::imported(out, &reply) }?;
        }
        Command::Export => export(&workspace()?, out)?,
        Command::Scan(flags) => {
            let scan = |workspace: &Workspace| workspace.scan(&flags.request());
            let reply = progress::show(workspace()?, err, "scanning", scan)?;
            if flags.is_json() {
                print::json(out, &reply)
            } else {
                print::scanned(console, &reply)
            }?;
        }
        Command::Status { json } => {
            let reply = workspace()?.status()?;
            if json { print::json(out, &reply) } else { print::status(out, &reply) }?;
        }
        Command::Report { selection, output } => {
            let report = |it: &Workspace| it.report(&selection, output.as_deref());
            writeln!(out, "{}", progress::show(workspace()?, err, "writing", report)?.display())?;
        }
        Command::Stats { json } => {
            let reply = progress::show(workspace()?, err, "reading", Workspace::stats)?;
            if json { print::json(out, &reply) } else { print::statistics(out, &reply) }?;
        }
        Command::Merge { stores, json } => {
            let reply = progress::show(workspace()?, err, "merging", |it| it.merge(&stores))?;
            if json { print::json(out, &reply) } else { print::merged(out, &reply) }?;
        }
        Command::Gc { days, forget_misses, json } => {
            let mut request = GcRequest::default();
            (request.days, request.forget_misses) = (days, forget_misses);
            let reply = progress::show(workspace()?, err, "pruning", |it| it.gc(&request))?;
            if json { print::json(out, &reply) } else { print::pruned(out, &reply) }?;
        }
        Command::Completions { shell } => out.write_all(&completions(shell))?,
    }
    Ok(SUCCESS)
}

fn select(
    workspace: Workspace,
    flags: &Select,
    folder: Option<&Path>,
    console: &mut Console,
) -> Result<i32, Failure> {
    let request = flags.request(folder)?;
    let select = |workspace: &Workspace| workspace.select(&request);
    let selection = progress::show(workspace, &console.err, "selecting", select)?;
    // An empty list would tell a pipeline to run nothing.
    let is_bare_list = !(flags.json || flags.agent || flags.exit_code);
    if is_bare_list && selection.verdict == Verdict::All && selection.stats.tests_known == 0 {
        let messages: Vec<_> = selection.fallbacks.iter().map(|it| it.message.as_str()).collect();
        return Err(Error::Runner(format!(
            "no test is known, so none can be listed; {}",
            messages.join("; ")
        ))
        .into());
    }
    // The verdict's code stands even if nobody reads the list to its end.
    exit::unless_closed_pipe(print_selection(&selection, flags, console))?;
    Ok(if flags.exit_code { exit::of_verdict(selection.verdict) } else { SUCCESS })
}

fn run(
    workspace: &Workspace,
    flags: &Run,
    folder: Option<&Path>,
    console: &mut Console,
) -> Result<i32, Failure> {
    let Console { out, err } = console;
    let shared = RefCell::new(&mut *err);
    let announce = |selection: &Selection| {
        let err = &mut **shared.borrow_mut();
        let _ = print::summary(err, selection, false);
        let _ = print::cap_warning(err, selection).and_then(|()| err.flush());
    };
    let report = workspace.run_with(&flags.request(folder)?, announce)?;
    if flags.json {
        exit::unless_closed_pipe(print::json(out, &report))?;
    }
    let _ = print::ran(err, &report);
    Ok(if report.passed { SUCCESS } else { FAILURE })
}

fn print_selection(selection: &Selection, flags: &Select, console: &mut Console) -> io::Result<()> {
    let Console { out, err } = console;
    if flags.json {
        print::json(out, selection)?;
    } else if flags.agent {
        print::agent(out, selection)?;
    } else {
        print::tests(out, selection)?;
    }
    // The summary comes last, where a long list cannot scroll it away.
    out.flush()?;
    if !flags.json && !flags.agent {
        let _ = print::summary(err, selection, flags.pre_edit);
    }
    let _ = print::cap_warning(err, selection);
    Ok(())
}

/// It shows no progress, which would draw over a pager that is reading the output.
fn export(workspace: &Workspace, out: &mut Stream) -> Result<(), Failure> {
    workspace.export(out).map_err(|error| match error {
        Error::Io { source, .. } if out.has_failed() => Failure::Output(source),
        error => Failure::Core(error),
    })
}

/// The generator panics if a write fails, so it writes to memory.
fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "testwake", &mut script);
    script
}
