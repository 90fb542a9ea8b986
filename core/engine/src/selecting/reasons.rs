//! Why each test of a selection is there, as a code and in a few words, and which changes have none.

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{self as graph, Pick, Provenance, Wave, path_of};
use testwake_model::Result;

use crate::reply::Cause;
use crate::saved::Saved;

pub(super) struct Reasons<'a> {
    saved: &'a Saved,
    /// Filled only if words are wanted, or if rules must be told from the graph.
    nearest: FxHashMap<&'a str, &'a str>,
}

impl<'a> Reasons<'a> {
    pub fn new(waves: &[Wave<'a>], saved: &'a Saved, in_words: bool) -> Result<Self> {
        let needed = in_words || !saved.rules.is_empty();
        Ok(Self {
            saved,
            nearest: if needed { nearest_changes(waves)? } else { FxHashMap::default() },
        })
    }

    pub fn cause(&self, pick: &Pick<'_>) -> Cause {
        match pick.cause {
            graph::Cause::Change
                if self.saved.rules.is_empty() || self.nearest.contains_key(pick.id) =>
            {
                Cause::Change
            }
            graph::Cause::Change => Cause::Rule,
            graph::Cause::AlwaysRun => Cause::AlwaysRun,
            graph::Cause::Fallback => Cause::Fallback,
        }
    }

    pub fn why(&self, pick: &Pick<'_>) -> String {
        let changed = self.nearest.get(pick.id).map(|unit| format!("{unit} changed"));
        let reasons = self.saved.reasons(pick.id, changed);
        if reasons.is_empty() { "a fallback runs it".into() } else { reasons }
    }
}

/// For each test that a change selects, a changed unit that is the fewest edges away.
fn nearest_changes<'g>(waves: &[Wave<'g>]) -> Result<FxHashMap<&'g str, &'g str>> {
    let mut found = FxHashMap::default();
    for Wave { provenance, tests } in waves {
        let (nodes, nearest) = (provenance.nodes(), provenance.nearest_changes()?);
        for &test in tests {
            found
                .entry(nodes[test as usize].id())
                .or_insert(nodes[nearest[test as usize] as usize].id());
        }
    }
    Ok(found)
}

/// Those of `changed` that no test depends on. A source's bytes are left out when its symbols
/// stand for them.
pub(crate) fn untested<'a, 'g: 'a>(
    provenances: impl Iterator<Item = &'a Provenance<'g>>,
    changed: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>> {
    let mut tested: FxHashSet<&str> = FxHashSet::default();
    for provenance in provenances {
        let untested: FxHashSet<&str> = provenance.untested()?.into_iter().collect();
        let reached =
            provenance.changed().iter().map(|it| it.id()).filter(|id| !untested.contains(id));
        tested.extend(reached.flat_map(|id| [id, path_of(id)]));
    }
    Ok(changed.filter(|id| !tested.contains(id.as_str())).cloned().collect())
}
