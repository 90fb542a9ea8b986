//! What a plugin tells the user of its selection.

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashMap;
use testwake_ecosystem::plugin::{Choice, Summary};
use testwake_model::FallbackKind;
use testwake_model::words::{count, grouped, some};
use testwake_policy::Runner;

use crate::reply::Selection;

const FALLBACKS_SHOWN: usize = 3;
const CAUSES_SHOWN: usize = 3;
/// Of a recorded test's time, up to about this share is the recording's.
const RECORDING_SHARE: f64 = 1.0 / 3.0;
const WIDEST_ID: usize = 70;

pub struct Planned {
    pub runner: Runner,
    pub selection: Selection,
    pub is_saved: bool,
    pub durations: FxHashMap<String, f64>,
    pub remembered_failures: BTreeSet<String>,
    /// Why a test runs that the selection does not have.
    pub otherwise: &'static str,
}

impl Planned {
    /// `spent` is the time that testwake itself has taken.
    pub fn summary(&self, choice: &Choice<'_>, spent: Duration, with_reasons: bool) -> Summary {
        let reasons = if with_reasons { self.reasons(choice.chosen) } else { Vec::new() };
        Summary { overview: self.overview(choice, spent, !with_reasons), reasons }
    }

    fn overview(&self, choice: &Choice<'_>, spent: Duration, with_causes: bool) -> Vec<String> {
        let (selection, mut lines) = (&self.selection, Vec::new());
        let (chosen, passed_over) = (choice.chosen.len(), choice.passed_over.len());
        if !selection.changed.is_empty() {
            lines.push(format!("changed: {}", some(&selection.changed)));
        } else if passed_over > 0 && chosen == 0 {
            lines.push("nothing changed".into());
        }
        let fallbacks = selection.fallbacks.iter().filter(|it| it.kind != FallbackKind::Requested);
        lines.extend(fallbacks.take(FALLBACKS_SHOWN).map(|fallback| fallback.message.clone()));
        if with_causes
            && chosen > 0
            && selection.fallbacks.iter().all(|fallback| fallback.kind != FallbackKind::Requested)
        {
            lines.extend(selection.causes.iter().take(CAUSES_SHOWN).map(|cause| {
                format!("why: {}: {}", count(cause.tests, choice.noun), cause.summary)
            }));
        }
        let total = count(chosen + passed_over, choice.noun);
        if passed_over == 0 {
            lines.push(format!("selected {}{total}", if chosen > 1 { "all " } else { "" }));
            return lines;
        }
        let seconds = |tests: &[String]| {
            tests.iter().filter_map(|test| self.durations.get(test)).sum::<f64>()
        };
        let (skipped, ran) = (seconds(choice.passed_over), seconds(choice.chosen));
        let saved = skipped - RECORDING_SHARE * (skipped + ran) - spent.as_secs_f64();
        let saves = if choice.has_run { "saved" } else { "saves" };
        let saving = if saved < 0.1 {
            ", with no time saved".into()
        } else {
            format!(", which {saves} about {saved:.1}s")
        };
        lines.push(format!("selected {} of {total}{saving}", grouped(chosen)));
        if self.is_saved && choice.has_run {
            lines.push(format!("`testwake explain TEST --selection {}` says why", selection.id));
        }
        lines
    }

    fn reasons(&self, chosen: &[String]) -> Vec<String> {
        let tests = self.selection.tests.iter();
        let reasons: FxHashMap<&str, &str> =
            tests.filter_map(|test| Some((&*test.id, test.why.as_deref()?))).collect();
        let width =
            chosen.iter().map(|id| id.chars().count()).max().unwrap_or_default().min(WIDEST_ID);
        let saw_it_fail = format!("{} saw it fail", self.runner.as_str());
        let line = |id: &String| {
            let remembered = self.remembered_failures.contains(id).then_some(&*saw_it_fail);
            let why = reasons.get(id.as_str()).copied().or(remembered).unwrap_or(self.otherwise);
            format!("{id:width$}  {why}")
        };
        chosen.iter().map(line).collect()
    }
}
