//! The `testwake` program, as a library so that the native binary and each package's script are
//! the same program. Internal to testwake: only [`run`] is public.
//!
//! It parses (`args`), calls the core (`commands`) and prints (`print`, through `console`). It
//! decides nothing about a selection. Every exit code is in `exit`.

mod args;
mod commands;
mod console;
mod exit;
mod flags;
mod gate;
mod help;
mod input;
mod print;
mod progress;
mod replay;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;

use args::Cli;
use console::Console;
use exit::{Failure, SUCCESS, USAGE, unless_closed_pipe};

/// Runs the program and returns its exit code. `argv` starts with the program's name.
///
/// A host may call this in-process: it flushes what it printed, leaves no thread running, and
/// neither exits nor changes the working directory.
pub fn run(argv: impl IntoIterator<Item = OsString>) -> i32 {
    let argv: Vec<OsString> = argv.into_iter().collect();
    let parsed = Cli::try_parse_from(&argv);
    let color = parsed.as_ref().map_or_else(|_| args::color_of_rejected(&argv), |cli| cli.color);
    let mut console = Console::new(color);
    let outcome = match parsed {
        Ok(cli) => commands::execute(cli, &mut console),
        Err(stop) => show_help_or_usage(&stop, &mut console),
    };
    let outcome = outcome.and_then(|code| unless_closed_pipe(console.out.flush()).map(|()| code));
    let code = outcome.unwrap_or_else(|failure| failure.report(&mut console.err));
    // If standard error cannot be written, there is nowhere left to say so.
    let _ = console.err.flush();
    code
}

fn show_help_or_usage(stop: &clap::Error, console: &mut Console) -> Result<i32, Failure> {
    let text = stop.render();
    if stop.use_stderr() {
        let _ = console.err.write_styled(&text);
        return Ok(USAGE);
    }
    console.out.write_styled(&text)?;
    Ok(SUCCESS)
}
