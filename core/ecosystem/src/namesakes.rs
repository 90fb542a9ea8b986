//! Some runners let several tests have one name, and so one id.

use rustc_hash::FxHashMap;
use testwake_model::Outcome;

use crate::reconciling::Ran;

/// Takes an id for each result that is due. Unless it has failed, an id with too few results has
/// none, so that one test cannot answer for another. One that skipped in part has proved nothing.
pub fn require_each<'a>(ran: &mut Ran, due: impl Iterator<Item = &'a str>) {
    #[derive(Default)]
    struct Tally {
        due: usize,
        reported: usize,
        passed: usize,
    }
    let mut tallies: FxHashMap<&str, Tally> = FxHashMap::default();
    due.for_each(|id| tallies.entry(id).or_default().due += 1);
    for result in &ran.results {
        if let Some(tally) = tallies.get_mut(result.id.as_str()) {
            tally.reported += 1;
            tally.passed += usize::from(result.outcome == Outcome::Passed);
        }
    }
    let is_short = |id: &str| tallies.get(id).is_some_and(|it| it.reported < it.due);
    ran.results.retain(|it| it.outcome == Outcome::Failed || !is_short(&it.id));
    let in_part = tallies.iter().filter(|(_, tally)| (1..tally.reported).contains(&tally.passed));
    ran.unproven.extend(in_part.map(|(&id, _)| id.to_owned()));
}
