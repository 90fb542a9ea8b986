//! Why each test of a selection is there, as a code and in a few words.

use rustc_hash::FxHashMap;
use testwake_graph::{self as engine, Pick, Wave};

use crate::saved::Saved;
use crate::{Cause, Result};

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
            engine::Cause::Change
                if self.saved.rules.is_empty() || self.nearest.contains_key(pick.id) =>
            {
                Cause::Change
            }
            engine::Cause::Change => Cause::Rule,
            engine::Cause::AlwaysRun => Cause::AlwaysRun,
            engine::Cause::Fallback => Cause::Fallback,
        }
    }

    pub fn why(&self, pick: &Pick<'_>) -> String {
        let changed = self.nearest.get(pick.id).map(|unit| format!("{unit} changed"));
        let grounds = self.saved.grounds(pick.id, changed);
        if grounds.is_empty() { "a fallback runs it".into() } else { grounds }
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
