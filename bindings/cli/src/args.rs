//! The command line. Parsing, help and completions all come from these definitions, and
//! from those in `flags` and `gate`.
//!
//! The core checks ranges, so that every front end rejects the same requests.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use testwake::GcRequest;

use crate::flags::{Explain, Init, Plan, Run, Scan, Select};
use crate::{gate, help, replay};

/// Selects the tests that a change can affect, and explains why.
#[derive(Parser)]
#[command(name = "testwake", bin_name = "testwake", version, max_term_width = 100)]
#[command(after_help = help::TESTWAKE)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Act as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, help_heading = "Global options")]
    #[arg(value_hint = clap::ValueHint::DirPath)]
    pub folder: Option<PathBuf>,

    /// When to use colour; auto means on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", global = true, help_heading = "Global options")]
    #[arg(value_enum, default_value_t)]
    pub color: Color,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the tests that a change can affect
    #[command(after_help = help::SELECT)]
    Select(Select),

    /// Say why a test is selected or skipped
    #[command(after_help = help::EXPLAIN, override_usage = "testwake explain <TEST> [OPTIONS]")]
    Explain(Explain),

    /// Build, then run the tests that a change can affect and record the results
    #[command(after_help = help::RUN)]
    Run(Run),

    /// Gate a merge or a release: run a tier's tests and checks, and write quality-report/
    #[command(after_help = help::GATE)]
    Gate(gate::Gate),

    /// Show what selecting would have saved and missed on the last commits, in a temporary clone
    #[command(after_help = help::REPLAY)]
    Replay(replay::Flags),

    /// Print a plan that splits a selection into shards of about equal duration
    #[command(after_help = help::PLAN)]
    Plan(Plan),

    /// Write a manifest, impacted_tests.json, to start from
    #[command(after_help = help::INIT)]
    Init(Init),

    /// Check the manifest, or draft rules for it
    #[command(subcommand, after_help = help::POLICY)]
    Policy(gate::PolicyCommand),

    /// Record the results in JUnit XML files
    #[command(after_help = help::INGEST)]
    Ingest {
        /// The files, which count as one run
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Replace the imported graph with a graph file
    #[command(after_help = help::IMPORT)]
    Import {
        /// The graph file, or - for standard input
        file: PathBuf,
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Print the graph as a graph file
    #[command(after_help = help::EXPORT)]
    Export,

    /// Bring the graph up to date from the project's sources or build tree
    #[command(after_help = help::SCAN)]
    Scan(Scan),

    /// Show what the store knows, and recent selections
    #[command(after_help = help::STATUS)]
    Status {
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Write a saved selection as one HTML page
    #[command(after_help = help::REPORT)]
    Report {
        /// The selection: its id, the start of it, or last
        #[arg(long, value_name = "ID", default_value = "last")]
        selection: String,
        /// The file to write [default: quality-report/report.html]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },

    /// Sum up the saved selections: share selected, time saved, fallbacks, misses and flakes
    #[command(after_help = help::STATS)]
    Stats {
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Join the evidence of other stores, such as those of shards, into this one
    #[command(after_help = help::MERGE)]
    Merge {
        /// A store's file, its .testwake folder or its project
        #[arg(required = true, value_name = "STORE")]
        stores: Vec<PathBuf>,
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Drop old evidence and saved selections, and shrink the store
    #[command(after_help = help::GC)]
    Gc {
        /// Keep what is younger than this many days
        #[arg(long, value_name = "N", default_value_t = GcRequest::default().days)]
        days: u32,
        /// Also forget the misses that audits caught, and their edges
        #[arg(long)]
        forget_misses: bool,
        /// Print the reply as JSON
        #[arg(long)]
        json: bool,
    },

    /// Print a completion script for a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Color {
    #[default]
    Auto,
    Always,
    Never,
}

/// The `--color` of a command line that stopped at help or an error, as far as it can be read.
pub fn color_of_rejected(argv: &[OsString]) -> Color {
    let help = Arg::new("help").short('h').long("help").global(true).action(ArgAction::SetTrue);
    let lenient = Cli::command().ignore_errors(true).disable_help_subcommand(true);
    let matches = lenient.disable_help_flag(true).arg(help).try_get_matches_from(argv);
    matches.ok().and_then(|matches| matches.get_one("color").copied()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definitions_are_consistent() {
        Cli::command().debug_assert();
    }
}
