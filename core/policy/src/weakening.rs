//! The ways in which a manifest asks less of the gate than an earlier one did.
//!
//! Nothing can tell whether an edited command checks less, so every such edit is reported.

use crate::{Coverage, Manifest, RunnerSettings, Step, Tier};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakening {
    /// The id, program or key that it is about.
    pub subject: String,
    pub message: String,
}

fn weakening(subject: &str, message: String) -> Weakening {
    Weakening { subject: subject.to_owned(), message }
}

impl Manifest {
    /// What is lost since `old` among the steps, the attempts and the runner. What is lost in
    /// selection depends on the project's files and tests, and is the caller's to find.
    pub fn weakenings(&self, old: &Self) -> Vec<Weakening> {
        let mut found = Vec::from_iter(of_steps("check", &old.checks, &self.checks));
        found.extend(of_steps("scan", &old.scans, &self.scans));
        for command in old.smoke.iter().filter(|command| !self.smoke.contains(command)) {
            let words = command.0.join(" ");
            found.push(weakening(&words, format!("the smoke command `{words}` was dropped")));
        }
        if let Some(before) = &old.coverage {
            found.extend(of_coverage(before, self.coverage.as_ref()));
        }
        for (name, tier) in
            [("pr", Tier::Pr), ("nightly", Tier::Nightly), ("release", Tier::Release)]
        {
            let (before, now) = (old.repetitions(tier), self.repetitions(tier));
            if now < before {
                let message = format!("the {name} tier's repetitions fell from {before} to {now}");
                found.push(weakening(name, message));
            }
        }
        // A runner that has become a suite, or the reverse, is known by its kind.
        let is_stated = |runner: &&RunnerSettings| **runner != RunnerSettings::default();
        for before in
            old.suites.iter().chain(Some(&old.runner).filter(|runner| {
                is_stated(runner) || old.suites.is_empty() && self.suites.is_empty()
            }))
        {
            let named = self.suites.iter().find(|suite| suite.name == before.name);
            let mut all = self.suites.iter().chain([&self.runner]);
            let alike = all
                .find(|now| now.name.is_none() != before.name.is_none() && now.kind == before.kind);
            let alone = (before.name.is_none() && self.suites.is_empty()).then_some(&self.runner);
            let subject =
                before.suite_name().map_or("the runner".into(), |name| format!("the suite {name}"));
            match named.or(alike).or(alone) {
                Some(now) => found.extend(of_runner(&subject, before, now)),
                None => found.push(weakening(
                    before.suite_name().unwrap_or("suites"),
                    format!("{subject} was dropped"),
                )),
            }
        }
        found
    }
}

fn of_steps(kind: &str, old: &[Step], new: &[Step]) -> impl Iterator<Item = Weakening> {
    let lost = old.iter().filter(|step| new.iter().all(|kept| kept.run != step.run));
    lost.map(move |Step { id, run }| {
        let fate = match new.iter().any(|kept| kept.id == *id) {
            true => format!("no longer runs `{}`", run.0.join(" ")),
            false => "was dropped".into(),
        };
        weakening(&id.0, format!("the {kind} {} {fate}", id.0))
    })
}

fn of_coverage(old: &Coverage, new: Option<&Coverage>) -> Vec<Weakening> {
    let Some(Coverage { run, report, line_floor }) = new else {
        return vec![weakening("coverage", "the floor on coverage was dropped".into())];
    };
    let (mut found, before, now) = (Vec::new(), old.line_floor.0, line_floor.0);
    if now < before {
        let message = format!("the floor on coverage was lowered from {before}% to {now}%");
        found.push(weakening("line_floor", message));
    }
    if *run != old.run || *report != old.report {
        let message = "the command or the report that measures coverage changed";
        found.push(weakening("coverage", message.into()));
    }
    found
}

fn of_runner(subject: &str, old: &RunnerSettings, new: &RunnerSettings) -> Vec<Weakening> {
    // Every field is named, so that a new one cannot be forgotten here.
    let RunnerSettings {
        name: _,
        kind,
        dir,
        build_dir,
        program,
        args,
        timeout,
        build,
        list,
        run,
        each,
        watch,
        inputs,
    } = new;
    let changes = [
        ("kind", *kind != old.kind),
        ("dir", *dir != old.dir),
        ("build_dir", *build_dir != old.build_dir),
        ("program", *program != old.program),
        ("args", *args != old.args),
        ("build", *build != old.build),
        ("list", *list != old.list),
        ("run", *run != old.run),
        ("each", *each != old.each),
        ("watch", *watch == Some(false) && *watch != old.watch),
        ("inputs", *inputs != old.inputs),
    ];
    let changed = changes.into_iter().filter(|&(_, is_changed)| is_changed);
    let mut found = Vec::from_iter(changed.map(|(key, _)| {
        weakening(key, format!("{subject}'s {key} changed, so fewer tests may run"))
    }));
    if old.timeout.is_some_and(|before| timeout.is_none_or(|now| now.0 > before.0)) {
        found.push(weakening("timeout", format!("{subject}'s timeout was raised or dropped")));
    }
    found
}
