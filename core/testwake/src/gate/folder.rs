//! The files of `quality-report/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{GateReport, GateTest, sarif, summary};
use crate::report::REPORT_FILE;
use crate::view::REPORT_FOLDER;
use crate::{Error, REPLY_VERSION, Result};

const POLICY_SARIF: &str = "testwake-policy.sarif";

/// A usual ratio for English and for code.
const BYTES_PER_TOKEN: u64 = 4;

const LONGEST_NAME: usize = 60;

pub(super) struct Folder {
    pub path: PathBuf,
}

fn is_attempt(name: &str) -> bool {
    name.strip_prefix("attempt-").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_log(name: &str) -> bool {
    let of_a_step = ["scan-", "check-", "line-", "smoke-"].iter().any(|it| name.starts_with(it));
    name == "build.log" || of_a_step && name.ends_with(".log")
}

fn status(passes: bool) -> &'static str {
    if passes { "pass" } else { "fail" }
}

impl Folder {
    /// Clears away what an earlier gate wrote, so that it cannot pass for this one's evidence.
    pub fn emptied(root: &Path) -> Result<Self> {
        let this = Self { path: root.join(REPORT_FOLDER) };
        fs::create_dir_all(&this.path).map_err(Error::io(&this.path))?;
        for (name, path) in this.entries()? {
            if is_attempt(&name) {
                fs::remove_dir_all(&path).map_err(Error::io(&path))?;
            } else if is_log(&name) || name.ends_with(".sarif") || name == REPORT_FILE {
                fs::remove_file(&path).map_err(Error::io(&path))?;
            }
        }
        this.write(".gitignore", b"*\n")?;
        Ok(this)
    }

    fn entries(&self) -> Result<Vec<(String, PathBuf)>> {
        let entries = self.path.read_dir().map_err(Error::io(&self.path))?.flatten();
        Ok(entries.map(|it| (it.file_name().to_string_lossy().into_owned(), it.path())).collect())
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
        let file = self.path.join(name);
        let made = fs::create_dir_all(file.parent().unwrap_or(&self.path));
        made.and_then(|()| File::options().create(true).append(true).open(&file))
            .map_err(Error::io(&file))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.path.join(name);
        fs::write(&file, bytes).map_err(Error::io(&file))
    }

    pub fn write_json(&self, name: &str, value: &Value) -> Result<()> {
        self.write(name, format!("{value:#}\n").as_bytes())
    }

    pub fn write_report(&self, report: &GateReport, manifest: &str) -> Result<()> {
        let each = |row: fn(&GateTest) -> Value| report.tests.iter().map(row).collect::<Vec<_>>();
        let selection = json!({
            "version": REPLY_VERSION,
            "id": report.selection,
            "verdict": report.verdict,
            "changed_paths": report.changed_paths,
            "matched_rules": report.matched_rules,
            "tests": each(|it| json!({"id": it.id, "rationale": it.rationale})),
            "fallbacks": report.fallbacks,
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
        self.write_json(POLICY_SARIF, &sarif::of_policy(&report.findings, manifest))?;
        let summary = summary::markdown(report);
        self.write("summary.md", summary.as_bytes())?;
        let tokens = json!({
            "version": REPLY_VERSION,
            "compact_summary": (summary.len() as u64).div_ceil(BYTES_PER_TOKEN),
            "complete_logs": self.log_bytes()?.div_ceil(BYTES_PER_TOKEN),
            "method": format!("estimated as bytes / {BYTES_PER_TOKEN}"),
        });
        self.write_json("tokens.json", &tokens)
    }

    fn log_bytes(&self) -> Result<u64> {
        let log = |(name, path): (String, PathBuf)| match is_attempt(&name) {
            true => Some(path.join("console.log")),
            false => is_log(&name).then_some(path),
        };
        Ok(self
            .entries()?
            .into_iter()
            .filter_map(log)
            .filter_map(|it| Some(it.metadata().ok()?.len()))
            .sum())
    }
}
