//! The flags of the commands that select, and the requests that they stand for.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use testwake::{Changes, Result, RunRequest, Runner, ScanRequest, SelectRequest, Shard, Subject};

use crate::input;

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
    #[arg(requires = "listed", conflicts_with = "base")]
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
    #[arg(conflicts_with_all = ["base", "head", "listed", "ordering", "max_tests", "budget", "shard", "shard_plan", "manifest", "suite"])]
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
    #[arg(long, conflicts_with_all = ["base", "head", "listed"])]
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
#[command(mut_arg("shard", |it| it.hide(true)), mut_arg("shard_plan", |it| it.hide(true)))]
pub struct Plan {
    /// The number of parts
    #[arg(long, value_name = "N")]
    pub shards: u32,

    /// Plan for every test
    #[arg(long, conflicts_with_all = ["base", "head", "listed"])]
    all: bool,

    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct Setup {
    /// The test runner [default: the manifest's, or the one remembered or detected]
    #[arg(long, value_name = "KIND", value_parser = runner_names())]
    pub runner: Option<Runner>,

    /// The build tree of CMake or Meson [default: found in the same way]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub build_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Policy {
    /// The manifest, which must exist except for `init` [default: impacted_tests.json, if there is one]
    #[arg(long, value_name = "PATH")]
    pub manifest: Option<PathBuf>,
}

#[derive(Args)]
pub struct Suite {
    /// One of the manifest's suites [default: all of them]
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
}

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    init: Init,

    #[command(flatten)]
    suite: Suite,
}

#[derive(Args)]
pub struct Init {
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

    #[command(flatten)]
    suite: Suite,

    /// Also count what differs from the merge base with this git ref
    #[arg(long, value_name = "REF", help_heading = CHANGES)]
    base: Option<String>,

    /// Compare this git ref with --base, instead of the working tree
    #[arg(long, value_name = "REF", requires = "base", help_heading = CHANGES)]
    head: Option<String>,

    /// Count exactly these paths, folders or path::symbol ids as changed
    #[arg(long, value_name = "ID", num_args = 1.., group = "listed", conflicts_with_all = ["base", "head"])]
    #[arg(value_hint = clap::ValueHint::AnyPath, help_heading = CHANGES)]
    files: Vec<String>,

    /// The same, from a file with one a line, or - for standard input
    #[arg(long, value_name = "FILE", group = "listed", conflicts_with_all = ["base", "head"], help_heading = CHANGES)]
    files_from: Option<PathBuf>,

    /// The order of the tests
    #[arg(long, value_name = "ORDER", value_enum, default_value_t, help_heading = RANKING)]
    ordering: Ordering,

    /// Keep the N tests likeliest to fail, and every always-run test; not recall-safe
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = RANKING)]
    max_tests: Option<usize>,

    /// Keep the tests likeliest to fail that fit, and every always-run test; not recall-safe
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, help_heading = RANKING)]
    budget: Option<f64>,

    /// Keep part I, from 1, of N parts; a test's id decides its part
    #[arg(long, value_name = "I/N", help_heading = RANKING)]
    shard: Option<Shard>,

    /// Split as this file from `testwake plan` says, which balances the parts by duration
    #[arg(long, value_name = "FILE", requires = "shard", help_heading = RANKING)]
    shard_plan: Option<PathBuf>,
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

/// Takes the name of any runner that the core has.
fn runner_names() -> impl TypedValueParser<Value = Runner> {
    let names = PossibleValuesParser::new(Runner::ALL.iter().map(|runner| runner.as_str()));
    names.try_map(|name| serde_json::from_value(name.into()))
}

impl Run {
    pub fn request(&self, folder: Option<&Path>) -> Result<RunRequest> {
        let mut request = RunRequest::default();
        request.select = self.scope.request(folder)?;
        if self.all {
            request.select.changes = Changes::All;
        }
        request.runner = self.setup.runner;
        request.build_dir = self.setup.build_dir.clone();
        request.build = !self.no_build;
        request.audit = self.audit;
        request.args = self.args.clone();
        request.quiet_stdout = self.json;
        Ok(request)
    }
}

impl Plan {
    pub fn request(&self, folder: Option<&Path>) -> Result<SelectRequest> {
        let mut request = self.scope.request(folder)?;
        if self.all {
            request.changes = Changes::All;
        }
        Ok(request)
    }
}

impl Scope {
    fn request(&self, folder: Option<&Path>) -> Result<SelectRequest> {
        let mut request = SelectRequest::default();
        if let Some(base) = &self.base {
            request.changes = Changes::Base { base: base.clone(), head: self.head.clone() };
        } else if let Some(file) = &self.files_from {
            let (name, bytes) = input::read(folder, file)?;
            request.changes = Changes::from_list(&name, &bytes)?;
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
        request.shard_plan = self.shard_plan.clone();
        request.manifest = self.policy.manifest.clone();
        request.suite = self.suite.suite.clone();
        Ok(request)
    }
}

impl Select {
    pub fn request(&self, folder: Option<&Path>) -> Result<SelectRequest> {
        let mut request = self.scope.request(folder)?;
        request.semiring = match self.semiring {
            Semiring::Boolean => testwake::Semiring::Boolean,
            Semiring::Viterbi => testwake::Semiring::Viterbi,
            Semiring::Tropical => testwake::Semiring::Tropical,
            Semiring::Cost => testwake::Semiring::Cost,
        };
        request.reasons = self.agent || self.pre_edit;
        request.causes = !self.json;
        request.save = !self.pre_edit;
        Ok(request)
    }
}

impl Explain {
    pub fn subject(&self, folder: Option<&Path>) -> Result<Subject> {
        Ok(match &self.selection {
            Some(id) => Subject::Saved(id.clone()),
            None => Subject::Fresh(self.scope.request(folder)?),
        })
    }
}

impl Scan {
    pub fn is_json(&self) -> bool {
        self.init.json
    }

    pub fn request(&self) -> ScanRequest {
        let mut request = self.init.request();
        request.suite = self.suite.suite.clone();
        request
    }
}

impl Init {
    pub fn request(&self) -> ScanRequest {
        let mut request = ScanRequest::default();
        request.runner = self.setup.runner;
        request.build_dir = self.setup.build_dir.clone();
        request.manifest = self.policy.manifest.clone();
        request
    }
}
