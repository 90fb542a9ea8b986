//! The manifest's checks, its coverage floor and its smoke commands.

use testwake_ecosystem::command_in;
use testwake_formats::coverage::LineCoverage;
use testwake_model::Result;
use testwake_policy::{Argv, Coverage, StepKind, StepStatus};
use testwake_project::process::Exit;
use testwake_project::text;
use testwake_project::tree::Stamp;

use super::{Gate, Step};

/// A step's detail, if it passed or if it failed.
pub(super) type Verdict = std::result::Result<String, String>;

impl Gate<'_> {
    pub(super) fn run_steps(&self, kind: StepKind) -> Result<Vec<Step>> {
        let manifest = &self.policy.manifest;
        let mut steps = Vec::new();
        let mut step = |id: &str, log: &str, run: &dyn Fn(&str) -> Result<Verdict>| -> Result<()> {
            let log = self.folder.new_name(&format!("{log}-"), id, ".log");
            let (status, detail) = match run(&log)? {
                Ok(detail) => (StepStatus::Pass, detail),
                Err(detail) => (StepStatus::Fail, detail),
            };
            let log = self.folder.path.join(&log).exists().then_some(log);
            steps.push(Step { id: id.to_owned(), kind, status, detail, log });
            Ok(())
        };
        let key =
            match kind {
                StepKind::Scan => {
                    self.project.progress("scanning", 0, 0);
                    let base = self.scan_base();
                    manifest.scans.iter().try_for_each(|it| {
                        step(&it.id.0, "scan", &|log| self.scan(it, &base, log))
                    })?;
                    "scans"
                }
                StepKind::Coverage => {
                    self.project.progress("measuring coverage", 0, 0);
                    manifest.coverage.iter().try_for_each(|it| {
                        step("coverage", "line", &|log| self.coverage(it, log))
                    })?;
                    "coverage"
                }
                StepKind::Smoke => {
                    self.project.progress("running smoke commands", 0, 0);
                    manifest.smoke.iter().try_for_each(|it| {
                        step(&it.0.join(" "), "smoke", &|log| self.must_succeed(it, log))
                    })?;
                    "smoke"
                }
                _ => {
                    self.project.progress("running checks", 0, 0);
                    manifest.checks.iter().try_for_each(|it| {
                        step(&it.id.0, "check", &|log| self.must_succeed(&it.run, log))
                    })?;
                    "checks"
                }
            };
        if let Some(problem) =
            self.policy.problem.clone().filter(|_| self.policy.lost.contains(&key))
        {
            steps.push(Step {
                id: key.into(),
                kind,
                status: StepStatus::Fail,
                detail: problem,
                log: None,
            });
        } else if steps.is_empty() {
            let lacking = || format!("{} has no \"{key}\"", self.policy.path);
            let detail =
                format!("not configured: {}", self.policy.problem.clone().unwrap_or_else(lacking));
            steps.push(Step {
                id: key.into(),
                kind,
                status: StepStatus::NotConfigured,
                detail,
                log: None,
            });
        }
        Ok(steps)
    }

    fn must_succeed(&self, argv: &Argv, log: &str) -> Result<Verdict> {
        Ok(match self.console(log)?.run(&mut command_in(self.project.root(), argv)) {
            Ok(Exit::Success) => Ok(format!("`{}` succeeded", argv.0[0])),
            Ok(exit) => Err(format!("`{}` {exit}", argv.0[0])),
            Err(error) => Err(error.to_string()),
        })
    }

    fn coverage(&self, coverage: &Coverage, log: &str) -> Result<Verdict> {
        let (name, floor) = (&coverage.report, coverage.line_floor.0);
        let file = self.project.root().join(name.replace('\\', "/"));
        let stamp = || file.metadata().ok().map(|it| Stamp::of(&it));
        if let Some(argv) = &coverage.run {
            let before = stamp();
            if let Err(detail) = self.must_succeed(argv, log)? {
                return Ok(Err(detail));
            } else if before.is_some() && stamp() == before {
                return Ok(Err(format!(
                    "`{}` did not write {name}, which is from an earlier run",
                    argv.0[0]
                )));
            }
        }
        let read = std::fs::read(&file).map_err(|error| error.to_string());
        let read = read.and_then(|bytes| LineCoverage::parse(&text::decode(&bytes)?));
        Ok(read.map_err(|problem| format!("{name}: {problem}")).and_then(|lines| {
            // Rounding down, so that what is below the floor never shows as the floor.
            let shown = (lines.percent() * 100.0).floor() / 100.0;
            let enough = lines.percent() >= floor;
            let detail = format!(
                "line coverage is {shown}%, {} the floor of {floor}%",
                if enough { "at or above" } else { "below" }
            );
            if enough { Ok(detail) } else { Err(detail) }
        }))
    }
}
