//! Runs each scan here and on a copy of the merge base, and keeps the findings that are new.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use testwake_ecosystem::command_in;
use testwake_formats::sarif::Sarif;
use testwake_model::{Error, Result};
use testwake_policy::{Finding, Step, are_new};
use testwake_project::git;
use testwake_project::paths::RealPath;
use testwake_project::process::{Console, Exit};

use super::Gate;
use super::steps::Verdict;

/// The project's root in a copy of the merge base, or why there is none.
pub(super) type Base = std::result::Result<(TempDir, PathBuf), String>;

impl Gate<'_> {
    pub(super) fn scan_base(&self) -> Base {
        let base = self.base.as_ref().filter(|_| !self.policy.manifest.scans.is_empty());
        let diff = git::diff(self.project.root(), base.ok_or("there is no base")?, None)
            .map_err(|it| it.0)?;
        let folder = tempfile::Builder::new()
            .prefix("testwake-base-")
            .tempdir()
            .map_err(|it| it.to_string())?;
        let root = diff
            .copy_base(&folder.path().real_path().map_err(|it| it.to_string())?)
            .map_err(|it| it.0)?;
        // Scanners look for their plugins here, and git does not have them.
        #[cfg(unix)]
        for tools in
            ["node_modules", ".venv"].into_iter().filter(|it| self.project.root().join(it).is_dir())
        {
            let _ = std::os::unix::fs::symlink(self.project.root().join(tools), root.join(tools));
        }
        Ok((folder, root))
    }

    pub(super) fn scan(&self, scan: &Step, base: &Base, log: &str) -> Result<Verdict> {
        let (console, root) = (self.console(log)?, self.project.root());
        let mut sarif = match self.run_scan(scan, root, &console)? {
            Ok(sarif) => sarif,
            Err(detail) => return Ok(Err(detail)),
        };
        let now = sarif.findings(root);
        let (before, remark) = match base {
            _ if now.is_empty() => (Vec::new(), String::new()),
            Err(why) => (Vec::new(), format!("; all count as new, because {why}")),
            Ok((_, old)) => {
                console.write(b"\nAt the merge base:\n");
                match self.run_scan(scan, old, &console)? {
                    Ok(mut sarif) => {
                        let mut before = sarif.findings(old);
                        before.retain(|it| !it.path.starts_with("../"));
                        (before, String::new())
                    }
                    Err(_) => (
                        on_old_lines(&now, old),
                        "; it cannot run at the merge base, so only new lines count".into(),
                    ),
                }
            }
        };
        let new = are_new(&now, &before);
        let (kept, serious) = (new.iter().filter(|&&it| it).count(), sarif.keep(&new));
        self.folder.write_json(&self.folder.new_name("", &scan.id.0, ".sarif"), sarif.json())?;
        let detail = format!("{kept} of {} findings are new{remark}", now.len());
        Ok(if serious == 0 { Ok(detail) } else { Err(detail) })
    }

    /// A scanner that has findings exits with some other status than 0, so its output decides.
    fn run_scan(
        &self,
        scan: &Step,
        folder: &Path,
        console: &Console,
    ) -> Result<std::result::Result<Sarif, String>> {
        let output = tempfile::NamedTempFile::new().map_err(Error::io("a temporary file"))?;
        let handle = output.reopen().map_err(Error::io(output.path()))?;
        // A script may find the project by its own place, so the copy's own one must run there.
        let has_program = folder.join(&scan.run.0[0]).exists();
        let mut command =
            command_in(if has_program { folder } else { self.project.root() }, &scan.run);
        let exit = match console.run_into(command.current_dir(folder), Some(handle)) {
            Ok(exit) => exit,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let (bytes, program) =
            (std::fs::read(output.path()).map_err(Error::io(output.path()))?, &scan.run.0[0]);
        Ok(match Sarif::parse(&bytes) {
            _ if matches!(exit, Exit::Killed | Exit::TimedOut) => {
                Err(format!("`{program}` {exit}"))
            }
            Ok(sarif) if exit != Exit::Success && sarif.is_empty() => {
                Err(format!("`{program}` {exit} and has no findings"))
            }
            Ok(sarif) => Ok(sarif),
            Err(problem) => {
                console.write(&bytes);
                Err(format!("`{program}` {exit}, and its output {problem}"))
            }
        })
    }
}

/// The findings whose lines the base has too, each line once.
fn on_old_lines(now: &[Finding], base: &Path) -> Vec<Finding> {
    let mut old: Vec<Finding> = Vec::new();
    for finding in now.iter().filter(|it| !it.line.trim().is_empty()) {
        let text = std::fs::read(base.join(&finding.path)).unwrap_or_default();
        let had = String::from_utf8_lossy(&text)
            .lines()
            .filter(|it| it.trim() == finding.line.trim())
            .count();
        if old.iter().filter(|&it| it == finding).count() < had {
            old.push(finding.clone());
        }
    }
    old
}
