//! Runs tests by their numbers, which every version of CTest can, and reads what came of each try.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::{Job, NONE_ADMITTED, Ran, namesakes};
use testwake_formats::junit;
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_project::process::Exit;

use super::arguments::{Arguments, by_number};
use super::listing::Listed;
use super::{Ctest, LOG};
use crate::tree::Disk;
use crate::watching::Launches;

/// What each test must run with, by index: its `DEPENDS`, and its fixtures' setup and cleanup.
fn companions(all: &[Listed]) -> Vec<Vec<usize>> {
    let (mut by_name, mut cleanups): (FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>) =
        Default::default();
    for (index, test) in all.iter().enumerate() {
        by_name.entry(test.name.as_str()).or_default().push(index);
        test.list("FIXTURES_CLEANUP")
            .for_each(|fixture| cleanups.entry(fixture).or_default().push(index));
    }
    let of_test = |test: &Listed| {
        // CTest lists a cleanup as depending on every user of its fixture, only to run it last.
        let cleans_after = |other: usize| {
            let mut required = all[other].list("FIXTURES_REQUIRED");
            required.any(|fixture| test.list("FIXTURES_CLEANUP").any(|cleaned| cleaned == fixture))
        };
        let before = test.list("DEPENDS").filter_map(|name| by_name.get(name)).flatten();
        let after =
            test.list("FIXTURES_REQUIRED").filter_map(|fixture| cleanups.get(fixture)).flatten();
        before.filter(|&&other| !cleans_after(other)).chain(after).copied().collect()
    };
    all.iter().map(of_test).collect()
}

/// The admitted ones among `start`, and all that they lead to through admitted tests.
fn closure(start: Vec<usize>, companions: &[Vec<usize>], admitted: &[bool]) -> BTreeSet<usize> {
    let (mut pending, mut found) = (start, BTreeSet::new());
    while let Some(index) = pending.pop() {
        if admitted[index] && found.insert(index) {
            pending.extend(&companions[index]);
        }
    }
    found
}

/// The index of the test of each try that failed and was followed by another. The report has only
/// a test's last try.
fn hidden_failures(log: &str) -> Vec<usize> {
    let lines: Vec<&str> = log.lines().collect();
    let (mut tries, mut current): (BTreeMap<usize, Vec<bool>>, _) = (BTreeMap::new(), None);
    for pair in lines.windows(2) {
        let started = || {
            let (place, name) = pair[0].split_once(" Testing: ")?;
            let number = place.split_once('/')?.0.parse::<usize>().ok()?;
            number.checked_sub(1).filter(|_| pair[1] == format!("{place} Test: {name}"))
        };
        if let Some(index) = started() {
            tries.entry(index).or_default().push(false);
            current = Some(index);
        } else if pair[0].starts_with("-----")
            && let Some(passed) = current.and_then(|index| tries.get_mut(&index)?.last_mut())
        {
            // A test's own output may look like a verdict, but CTest's comes last.
            match pair[1] {
                "Test Passed." | "Test Pass Reason:" => *passed = true,
                "Test Failed." | "Test Fail Reason:" => *passed = false,
                _ => {}
            }
        }
    }
    let failures = |(index, passes): (usize, Vec<bool>)| {
        passes.into_iter().rev().skip(1).filter(|passed| !passed).map(move |_| index)
    };
    tries.into_iter().flat_map(failures).collect()
}

impl Ctest {
    pub(super) fn test(&self, job: &Job<'_>) -> Result<Ran> {
        let (given, usual) = (&self.setup.settings.args[..], self.setup.usual_args());
        let all = self.list_all(given)?;
        let (admitted, companions) = (self.admitted(&all, given)?, companions(&all));
        let asked: FxHashSet<&String> = job.tests.iter().collect();
        let wanted =
            (0..all.len()).filter(|&index| job.everything || asked.contains(&all[index].name));
        let wanted = Vec::from_iter(wanted);
        let chosen = closure(wanted.clone(), &companions, &admitted);
        // Under `--no-tests=error`, CTest fails if all that it is given is disabled. That is for it
        // to say only of the whole suite.
        let is_enabled = |index: usize| admitted[index] && !all[index].is_disabled();
        let is_idle = !chosen.iter().copied().any(is_enabled) && (0..all.len()).any(is_enabled);
        let skipped = |&index: &usize| TestResult::new(&all[index].name, Outcome::Skipped, 0.0);
        let mut ran = match chosen.is_empty() || is_idle {
            true => Ran::new(Exit::Success, Ok(chosen.iter().map(skipped).collect())),
            false => self.run_chosen(job, &all, &chosen)?,
        };

        let name = |index: usize| all[index].name.clone();
        let running: FxHashSet<&String> = chosen.iter().map(|&index| &all[index].name).collect();
        ran.added =
            chosen.iter().map(|&index| name(index)).filter(|test| !asked.contains(test)).collect();
        ran.left_out =
            wanted.into_iter().map(name).filter(|test| !running.contains(test)).collect();
        ran.problems.extend((!admitted.contains(&true)).then(|| NONE_ADMITTED.to_owned()));

        // A test did not run as usual if it ran without a namesake or a companion that it usually has.
        if chosen.len() < all.len() {
            let usually = if given == usual { admitted } else { self.admitted(&all, usual)? };
            let absent = |index: &usize| usually[*index] && !chosen.contains(index);
            ran.unproven.extend((0..all.len()).filter(absent).map(name));
            if chosen.iter().any(|&index| companions[index].iter().any(absent)) {
                let lacks = |test| closure(vec![test], &companions, &usually).iter().any(absent);
                ran.unproven.extend(chosen.iter().copied().filter(|&index| lacks(index)).map(name));
            }
        }
        Ok(ran)
    }

    fn run_chosen(&self, job: &Job<'_>, all: &[Listed], chosen: &BTreeSet<usize>) -> Result<Ran> {
        let (list, report) = (job.folder.join("numbers.txt"), job.folder.join("junit.xml"));
        let numbers = Vec::from_iter(chosen.iter().map(|index| (index + 1).to_string()));
        std::fs::write(&list, format!("0,0,0,{}\n", numbers.join(",")))
            .map_err(Error::io(&list))?;
        let log = self.setup.build_tree().join(LOG);
        let _ = std::fs::remove_file(&log);
        let arguments = Arguments::new(&self.setup.settings.args);
        let mut command = self.ctest(&arguments.for_running())?;
        command.args(by_number(&list.to_string_lossy())).arg("--output-junit").arg(&report);
        command.args((!job.all_output).then_some("--output-on-failure"));
        command.args(arguments.for_tests);
        let disk = Disk::new(&self.setup);
        let launches = Launches::new(chosen.iter().map(|&index| all[index].launch(&disk)));
        let (exit, watched) = launches.run(self, job, command)?;
        let log = std::fs::read(&log);
        // Unlike `--verbose`, the log does not print each test's variables.
        if job.all_output {
            job.console.write(log.as_deref().unwrap_or_default());
        }

        let result =
            |case: junit::Case| TestResult::new(case.exact_name, case.outcome, case.seconds);
        let results =
            junit::read(&report).map(|report| report.cases.into_iter().map(result).collect());
        let mut ran = Ran::new(exit, results);
        namesakes::require_each(&mut ran, chosen.iter().map(|&index| all[index].name.as_str()));
        match log {
            Ok(log) => {
                let failed = hidden_failures(&String::from_utf8_lossy(&log)).into_iter();
                let failed = failed.filter(|index| chosen.contains(index)).map(|index| &all[index].name);
                ran.results.splice(..0, failed.map(|test| TestResult::new(test, Outcome::Failed, 0.0)));
            }
            Err(error) if arguments.may_repeat() => ran.problems.push(format!(
                "only {LOG} tells whether a test passed at its first try, and it cannot be read: {error}"
            )),
            Err(_) => {}
        }
        watched.map_or(Ok(()), |watched| launches.trace(self, &mut ran, watched))?;
        Ok(ran)
    }
}
