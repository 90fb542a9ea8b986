//! The failures that audits have seen a selection miss.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use testwake_model::Result;
use testwake_project::Project;

/// A test that a selection missed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MissedTest {
    /// The test.
    pub id: String,
    /// What had changed, and now selects it. If nothing had, it always runs.
    pub changed: Vec<String>,
    /// The selections that missed it.
    pub selections: Vec<String>,
}

pub(crate) fn missed_tests(project: &Project) -> Result<Vec<MissedTest>> {
    let misses = project.store()?.misses()?;
    let test = |group: &[testwake_store::Miss]| {
        let sorted = |field: fn(&testwake_store::Miss) -> &String| {
            Vec::from_iter(group.iter().map(field).cloned().collect::<BTreeSet<_>>())
        };
        // With one miss that no change explains, no edge is enough.
        let changed = if group[0].unit.is_empty() { Vec::new() } else { sorted(|it| &it.unit) };
        MissedTest { id: group[0].test.clone(), changed, selections: sorted(|it| &it.selection) }
    };
    Ok(misses.chunk_by(|a, b| a.test == b.test).map(test).collect())
}
