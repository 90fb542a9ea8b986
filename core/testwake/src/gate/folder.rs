//! The files of `quality-report/`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use testwake_engine::report::REPORT_FILE;
use testwake_engine::state::REPORT_FOLDER;
use testwake_formats::sarif;
use testwake_model::{Error, REPLY_VERSION, Result};

use super::{GateReport, GateTest, MAX_REPETITIONS, summary};

const POLICY_SARIF: &str = "testwake-policy.sarif";

/// Lists the files that the last gate wrote, one a line. Other tools may share the folder.
const WRITTEN: &str = ".written";

/// A usual ratio for English and for code.
const BYTES_PER_TOKEN: u64 = 4;

const LONGEST_NAME: usize = 60;

pub(super) struct Folder {
    pub path: PathBuf,
    /// The files that this gate has written.
    written: RefCell<BTreeSet<String>>,
}

fn appending(file: &Path) -> std::io::Result<File> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).append(true).open(file)
}

fn status(passes: bool) -> &'static str {
    if passes { "pass" } else { "fail" }
}

impl Folder {
    /// Clears away what an earlier gate wrote, so that it cannot pass for this one's evidence.
    pub fn emptied(root: &Path) -> Result<Self> {
        let this = Self { path: root.join(REPORT_FOLDER), written: RefCell::default() };
        fs::create_dir_all(&this.path).map_err(Error::io(&this.path))?;
        let list = this.path.join(WRITTEN);
        let names = match fs::read_to_string(&list) {
            Ok(text) => text.lines().map(str::to_owned).collect(),
            Err(_) => this.named_by_report().unwrap_or_default(),
        };
        names.iter().try_for_each(|name| this.remove(Path::new(name)))?;
        this.remove(Path::new(WRITTEN))?;
        if !this.path.join(".gitignore").exists() {
            this.write(".gitignore", b"*\n")?;
        }
        Ok(this)
    }

    /// The files of a gate that kept no list, as its report names them.
    fn named_by_report(&self) -> Option<Vec<String>> {
        let read =
            |name| serde_json::from_slice::<Value>(&fs::read(self.path.join(name)).ok()?).ok();
        let (policy, evidence) = (read("policy-summary.json")?, read("flaky-test-evidence.json")?);
        let mut names = vec![REPORT_FILE.to_owned()];
        for log in policy["checks"].as_array()?.iter().filter_map(|step| step["log"].as_str()) {
            let scan = log.strip_prefix("scan-").and_then(|rest| rest.strip_suffix(".log"));
            names.extend(scan.map(|id| format!("{id}.sarif")).into_iter().chain([log.to_owned()]));
        }
        for number in 1..=evidence["repetitions"].as_u64()?.min(MAX_REPETITIONS.into()) {
            names
                .extend(["console.log", "results.json"].map(|it| format!("attempt-{number}/{it}")));
        }
        Some(names)
    }

    /// Removes a file, and its folder if that is then empty. The list may have come with a checkout,
    /// so a name that leads elsewhere is passed over.
    fn remove(&self, name: &Path) -> Result<()> {
        let file = self.path.join(name);
        let folders = || file.ancestors().skip(1).take_while(|folder| *folder != self.path);
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_plain || file.is_dir() || folders().any(Path::is_symlink) {
            return Ok(());
        }
        match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(Error::io(&file)(error));
            }
            _ => folders().for_each(|folder| _ = fs::remove_dir(folder)),
        }
        Ok(())
    }

    /// Where to write `name`. It is listed first, so that even a killed gate leaves no stray file.
    fn claim(&self, name: &str) -> Result<PathBuf> {
        if self.written.borrow_mut().insert(name.to_owned()) {
            self.remove(Path::new(name))?;
            let list = self.path.join(WRITTEN);
            appending(&list).and_then(|mut it| writeln!(it, "{name}")).map_err(Error::io(&list))?;
        }
        Ok(self.path.join(name))
    }

    /// A file name that no other has taken, whatever characters `id` holds.
    pub fn new_name(&self, prefix: &str, id: &str, suffix: &str) -> String {
        let plain = |it: char| if it.is_ascii_alphanumeric() || it == '_' { it } else { '-' };
        let stem: String = id.chars().map(plain).take(LONGEST_NAME).collect();
        let stem = Some(stem.trim_matches('-')).filter(|it| !it.is_empty()).unwrap_or("step");
        let numbered = (2..).map(|number| format!("{prefix}{stem}-{number}{suffix}"));
        let mut names = [format!("{prefix}{stem}{suffix}")].into_iter().chain(numbered);
        names.find(|it| !self.path.join(it).exists()).unwrap_or_default()
    }

    pub fn log(&self, name: &str) -> Result<File> {
        let file = self.claim(name)?;
        appending(&file).map_err(Error::io(&file))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.claim(name)?;
        fs::write(&file, bytes).map_err(Error::io(&file))
    }

    pub fn write_json(&self, name: &str, value: &Value) -> Result<()> {
        self.write(name, format!("{value:#}\n").as_bytes())
    }

    pub fn write_report(&self, report: &GateReport, manifest: &str) -> Result<()> {
        let with_suite = |test: &GateTest, mut row: Value| {
            test.suite.iter().for_each(|suite| row["suite"] = json!(suite));
            row
        };
        let each = |row: fn(&GateTest) -> Value| {
            Vec::from_iter(report.tests.iter().map(|test| with_suite(test, row(test))))
        };
        let selection = json!({
            "version": REPLY_VERSION,
            "id": report.selection,
            "verdict": report.verdict,
            "changed_paths": report.changed_paths,
            "matched_rules": report.matched_rules,
            "tests": each(|it| json!({"id": it.id, "rationale": it.rationale})),
            "fallbacks": report.fallbacks,
            "causes": report.causes,
            "audit": report.audit,
        });
        let evidence = json!({
            "version": REPLY_VERSION,
            "status": status(report.tests_pass()),
            "repetitions": report.repetitions,
            "problems": report.problems,
            "tests": each(|it| json!({"id": it.id, "attempts": it.attempts, "classification": it.classification})),
        });
        let policy = json!({
            "version": REPLY_VERSION,
            "status": status(report.passed),
            "tier": report.tier,
            "checks": report.steps,
            "findings": report.findings,
        });
        self.write_json("test-selection.json", &selection)?;
        self.write_json("flaky-test-evidence.json", &evidence)?;
        self.write_json("policy-summary.json", &policy)?;
        let warnings = (report.findings.iter())
            .map(|found| (json!(found.kind), found.line.unwrap_or(1), found.message.as_str()));
        self.write_json(POLICY_SARIF, &sarif::of_warnings(warnings, manifest))?;
        let summary = summary::markdown(report);
        self.write("summary.md", summary.as_bytes())?;
        let tokens = json!({
            "version": REPLY_VERSION,
            "compact_summary": (summary.len() as u64).div_ceil(BYTES_PER_TOKEN),
            "complete_logs": self.log_bytes().div_ceil(BYTES_PER_TOKEN),
            "method": format!("estimated as bytes / {BYTES_PER_TOKEN}"),
        });
        self.write_json("tokens.json", &tokens)
    }

    fn log_bytes(&self) -> u64 {
        let written = self.written.borrow();
        let logs = written.iter().filter(|name| name.ends_with(".log"));
        logs.filter_map(|name| Some(self.path.join(name).metadata().ok()?.len())).sum()
    }
}
