//! Holds a suite's cases against its own totals, which can tell of failures that no case shows.

use rustc_hash::FxHashSet;
use testwake_model::Outcome;

use super::{Case, Open, Report, Suite, case};

impl Suite {
    /// A count that cannot be read may hide a failure, so it is taken as one.
    fn stated_failures(&self) -> usize {
        let stated = ["failures", "errors"].into_iter().filter_map(|key| self.attributes.get(key));
        let counts =
            stated.filter(|count| !count.is_empty()).map(|count| count.parse().unwrap_or(1));
        counts.fold(0, usize::saturating_add)
    }
}

impl Report {
    /// pytest-rerunfailures writes a failed try as one more case of the same name, with no failure
    /// in it, and leaves it out of `tests`. Cases that only share a name are all counted there.
    pub(super) fn fail_retried_cases(&mut self, suite: &Suite) {
        let cases = &mut self.cases[suite.cases_before..];
        let stated = suite.attributes.get("tests").and_then(|count| count.parse::<usize>().ok());
        let has_uncounted = match stated {
            _ if suite.has_inner_suites => false,
            // pytest also counts subtests, which have no case and can outnumber the tries.
            _ if suite.is_pytest => stated != Some(cases.len()),
            Some(stated) => stated < cases.len(),
            None => false,
        };
        if has_uncounted {
            let mut seen = FxHashSet::default();
            for Case { classname, name, file, outcome, .. } in cases.iter_mut().rev() {
                if !seen.insert((&*classname, &*name, &*file)) {
                    *outcome = Outcome::Failed;
                }
            }
        }
    }

    /// A suite that failed outside its cases, as one that could not load does, gets a failed case
    /// under its own name.
    pub(super) fn add_unexplained_failure(&mut self, suite: &Suite, open: &[Open]) {
        let shown = self.failures - suite.failures_before;
        let unexplained = suite.stated_failures().saturating_sub(shown);
        if unexplained > 0 || suite.has_own_failure {
            self.failures = self.failures.saturating_add(unexplained.max(1));
            self.unexplained.push(suite.cases_before..self.cases.len());
            let own = case(&suite.attributes, open);
            self.cases.push(Case { outcome: Outcome::Failed, seconds: 0.0, ..own });
        }
    }

    /// Turns the passes beside such a failure into skips, since it may be any one's.
    pub fn void_doubtful_passes(&mut self) {
        for place in self.unexplained.drain(..).flatten() {
            if self.cases[place].outcome == Outcome::Passed {
                self.cases[place].outcome = Outcome::Skipped;
            }
        }
    }
}
