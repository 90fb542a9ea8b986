//! The command line. Parsing, help and completions all come from these definitions.
//!
//! The core checks ranges, so that every front end rejects the same requests.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use testwake::{Changes, GcRequest, RunRequest, ScanRequest, SelectRequest, Shard, Subject};

use crate::{gate, help};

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

    /// Write a manifest, impacted_tests.json, to start from
    #[command(after_help = help::INIT)]
    Init(Scan),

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

#[derive(Args)]
pub struct Select {
    #[command(flatten)]
    scope: Scope,

    /// What each test's value holds
    #[arg(long, value_name = "KIND", value_enum, default_value_t, help_heading = "Output")]
    semiring: Semiring,

    /// Print the reply as JSON
    #[arg(long, group = "format", help_heading = "Output")]
    pub json: bool,

    /// Print one line of JSON, with reasons and the changed units that no test reaches
    #[arg(long, group = "format", help_heading = "Output")]
    pub agent: bool,

    /// Show what editing --files would reach, and save nothing
    #[arg(long, group = "format", help_heading = "Output")]
    // Clap waives `requires` when the required flag conflicts with a given one.
    #[arg(requires = "files", conflicts_with = "base")]
    pub pre_edit: bool,

    /// Exit 10 if the selection fell back to all tests, and 20 if it is empty
    #[arg(long, help_heading = "Output")]
    pub exit_code: bool,
}

#[derive(Args)]
pub struct Explain {
    /// The test's id
    pub test: String,

    /// Read a saved selection instead of selecting: its id, the start of it, or last
    #[arg(long, value_name = "ID")]
    #[arg(conflicts_with_all = ["base", "head", "files", "ordering", "max_tests", "budget", "shard", "manifest"])]
    selection: Option<String>,

    /// Print the reply as JSON
    #[arg(long)]
    pub json: bool,

    /// Draw every path from the test to a change
    #[arg(long, value_name = "KIND", conflicts_with = "json")]
    pub format: Option<Format>,

    #[command(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// For Graphviz
    Dot,
    /// For Markdown pages
    Mermaid,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    setup: Setup,

    /// Run every test
    #[arg(long, conflicts_with_all = ["base", "head", "files"])]
    all: bool,

    /// Run every test anyway, and report the failures that would have been skipped
    #[arg(long, conflicts_with = "all")]
    audit: bool,

    /// Take the build tree as it is
    #[arg(long)]
    no_build: bool,

    /// Print the reply as JSON, and the runner's output on standard error
    #[arg(long)]
    pub json: bool,

    /// Further arguments for the runner
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,

    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct Setup {
    /// The test runner [default: the one remembered, in the manifest, or detected]
    #[arg(long, value_name = "KIND")]
    runner: Option<Runner>,

    /// The build tree of CMake or Meson [default: found in the same way]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub build_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Policy {
    /// The manifest, which must exist [default: impacted_tests.json, if there is one]
    #[arg(long, value_name = "PATH")]
    pub manifest: Option<PathBuf>,
}

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    policy: Policy,

    /// Print the reply as JSON
    #[arg(long)]
    pub json: bool,
}

const CHANGES: &str = "Changes (by default, those since each test last passed)";
const RANKING: &str = "Order, caps and shards";

// The flags that decide which tests a selection holds, and in what order.
#[derive(Args)]
struct Scope {
    #[command(flatten)]
    policy: Policy,

    /// Also count what differs from the merge base with this git ref
    #[arg(long, value_name = "REF", help_heading = CHANGES)]
    base: Option<String>,

    /// Compare this git ref with --base, instead of the working tree
    #[arg(long, value_name = "REF", requires = "base", help_heading = CHANGES)]
    head: Option<String>,

    /// Count exactly these paths, folders or path::symbol ids as changed
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with_all = ["base", "head"])]
    #[arg(value_hint = clap::ValueHint::AnyPath, help_heading = CHANGES)]
    files: Vec<String>,

    /// The order of the tests
    #[arg(long, value_name = "ORDER", value_enum, default_value_t, help_heading = RANKING)]
    ordering: Ordering,

    /// Keep the N tests likeliest to fail, and every always-run test; not recall-safe
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = RANKING)]
    max_tests: Option<usize>,

    /// Keep the tests likeliest to fail that fit, and every always-run test; not recall-safe
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, help_heading = RANKING)]
    budget: Option<f64>,

    /// Keep part I, from 1, of N parts that are balanced by duration
    #[arg(long, value_name = "I/N", help_heading = RANKING)]
    shard: Option<Shard>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Color {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Semiring {
    /// True
    #[default]
    Boolean,
    /// The highest product of confidences along a path
    Viterbi,
    /// The lowest sum of distances along a path
    Tropical,
    /// Expected seconds
    Cost,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Ordering {
    /// By id, bytewise
    #[default]
    Deterministic,
    /// By mean duration, longest first
    Duration,
    /// The likeliest failure first
    Predictive,
}

#[derive(Clone, Copy, ValueEnum)]
enum Runner {
    Pytest,
    Jest,
    Vitest,
    Node,
    Ctest,
    Meson,
    Bazel,
    Command,
}

impl Setup {
    pub fn runner(&self) -> Option<testwake::Runner> {
        self.runner.map(|runner| match runner {
            Runner::Pytest => testwake::Runner::Pytest,
            Runner::Jest => testwake::Runner::Jest,
            Runner::Vitest => testwake::Runner::Vitest,
            Runner::Node => testwake::Runner::Node,
            Runner::Ctest => testwake::Runner::Ctest,
            Runner::Meson => testwake::Runner::Meson,
            Runner::Bazel => testwake::Runner::Bazel,
            Runner::Command => testwake::Runner::Command,
        })
    }
}

impl Run {
    pub fn request(&self) -> RunRequest {
        let mut request = RunRequest::default();
        request.select = self.scope.request();
        if self.all {
            request.select.changes = Changes::All;
        }
        request.runner = self.setup.runner();
        request.build_dir = self.setup.build_dir.clone();
        request.build = !self.no_build;
        request.audit = self.audit;
        request.args = self.args.clone();
        request.quiet_stdout = self.json;
        request
    }
}

impl Scope {
    fn request(&self) -> SelectRequest {
        let mut request = SelectRequest::default();
        if let Some(base) = &self.base {
            request.changes = Changes::Base { base: base.clone(), head: self.head.clone() };
        } else if !self.files.is_empty() {
            request.changes = Changes::Files(self.files.clone());
        }
        request.ordering = match self.ordering {
            Ordering::Deterministic => testwake::Ordering::Deterministic,
            Ordering::Duration => testwake::Ordering::Duration,
            Ordering::Predictive => testwake::Ordering::Predictive,
        };
        request.max_tests = self.max_tests;
        request.budget = self.budget;
        request.shard = self.shard;
        request.manifest = self.policy.manifest.clone();
        request
    }
}

impl Select {
    pub fn request(&self) -> SelectRequest {
        let mut request = self.scope.request();
        request.semiring = match self.semiring {
            Semiring::Boolean => testwake::Semiring::Boolean,
            Semiring::Viterbi => testwake::Semiring::Viterbi,
            Semiring::Tropical => testwake::Semiring::Tropical,
            Semiring::Cost => testwake::Semiring::Cost,
        };
        request.reasons = self.agent || self.pre_edit;
        request.save = !self.pre_edit;
        request
    }
}

impl Explain {
    pub fn subject(&self) -> Subject {
        match &self.selection {
            Some(id) => Subject::Saved(id.clone()),
            None => Subject::Fresh(self.scope.request()),
        }
    }
}

impl Scan {
    pub fn request(&self) -> ScanRequest {
        let mut request = ScanRequest::default();
        request.runner = self.setup.runner();
        request.build_dir = self.setup.build_dir.clone();
        request.manifest = self.policy.manifest.clone();
        request
    }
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
