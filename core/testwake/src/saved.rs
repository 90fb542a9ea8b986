//! A selection as the store keeps it: the graph that it pins, what it reached, and its decisions.
//! Its page is part of the store's format, in which enums are numbered, so variants only append.

use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Graph, Page, PageError, Provenance};
use testwake_store::{Due, SelectionRow};

use crate::selecting::rules::Applied;
use crate::{
    Error, Fallback, Ordering, Result, SavedSelection, Selection, Semiring, Shard, Verdict,
    Workspace,
};

/// Why a test runs whatever changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ground {
    Marked,
    Failed,
    NeverPassed,
    /// With the manifest's rationale.
    Unconditional(String),
    Missed,
    Unsettled,
    Planned,
}

impl From<Due> for Ground {
    fn from(due: Due) -> Self {
        match due {
            Due::Failed => Self::Failed,
            Due::Unsettled => Self::Unsettled,
        }
    }
}

impl Ground {
    pub fn words(&self) -> String {
        match self {
            Self::Marked => "it is marked to always run".into(),
            Self::Failed => "it failed last time".into(),
            Self::Unsettled => "its last run was cut short, or could not be trusted".into(),
            Self::Planned => "the shard plan lists it".into(),
            Self::NeverPassed => "it has no recorded pass".into(),
            Self::Missed => "an audit saw it fail though nothing had changed".into(),
            Self::Unconditional(why) if why.is_empty() => "it is unconditional".into(),
            Self::Unconditional(why) => format!("it is unconditional: {why}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedWave {
    /// What `Provenance::save` wrote.
    pub provenance: Vec<u8>,
    /// The tests that it selects, by their numbers there.
    pub tests: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    /// The roots of the graph's layers.
    pub layers: Vec<Digest>,
    pub waves: Vec<SavedWave>,
    pub rules: Vec<Applied>,
    pub always_run: Vec<(String, Ground)>,
    /// The tests that a doubt selects; `None` for all.
    pub doubted: Option<Vec<String>>,
    pub fallbacks: Vec<Fallback>,
    /// The tests that the cap dropped, and those that other shards run. Both are sorted.
    pub capped: Vec<String>,
    pub elsewhere: Vec<String>,
    pub shard: Option<Shard>,
    /// Whether the changes were those since each test last passed, and no others.
    pub since_last_pass: bool,
    /// Whether its runner also runs the tests that it finds and that the selection does not know.
    pub traced: bool,
    pub components: Vec<String>,
    /// The manifest's components, each with its globs.
    pub claims: Vec<(String, Vec<String>)>,
    /// The rest of what makes one selection differ from another.
    pub changed: Vec<String>,
    pub semiring: Semiring,
    pub ordering: Ordering,
}

/// Verdict, and the numbers of tests and of changed units.
type Summary = (Verdict, usize, usize);

impl Saved {
    pub fn ground(&self, test: &str) -> Option<&Ground> {
        let at = self.always_run.binary_search_by(|it| it.0.as_str().cmp(test)).ok()?;
        Some(&self.always_run[at].1)
    }

    /// All that selects a test other than a doubt, in words, starting with what `changed` says.
    pub fn grounds(&self, test: &str, changed: Option<String>) -> String {
        let rules = self.rules.iter().filter(|it| it.selects(test)).map(Applied::words);
        let all = changed.into_iter().chain(rules).chain(self.ground(test).map(Ground::words));
        let sentences: Vec<String> = all.collect();
        let Some((last, others)) = sentences.split_last() else { return String::new() };
        others
            .iter()
            .map(|it| it.trim_end_matches('.'))
            .chain([last.as_str()])
            .collect::<Vec<_>>()
            .join(", and ")
    }

    /// Each test that is selected, before any cap or shard, with the change that is nearest to it.
    pub fn affected<'a>(&'a self, graph: &'a Graph) -> Result<FxHashMap<&'a str, Option<&'a str>>> {
        let doubt =
            self.fallbacks.iter().filter(|it| it.names_tests()).find_map(|it| it.path.as_deref());
        let mut tests: FxHashMap<_, _> = match &self.doubted {
            Some(doubted) => doubted.iter().map(|id| (id.as_str(), doubt)).collect(),
            None => graph.tests()?.into_iter().map(|(id, _)| (id, doubt)).collect(),
        };
        tests.extend(self.always_run.iter().map(|(id, _)| (id.as_str(), None)));
        for rule in &self.rules {
            tests.extend(
                rule.tests.iter().map(|id| (id.as_str(), rule.paths.first().map(String::as_str))),
            );
        }
        for wave in &self.waves {
            let provenance = Provenance::restore(graph, &wave.provenance)?;
            let (nodes, nearest) = (provenance.nodes(), provenance.nearest_changes()?);
            for &test in &wave.tests {
                let unit = nearest
                    .get(test as usize)
                    .and_then(|&it| nodes.get(it as usize))
                    .ok_or_else(PageError::damaged)?;
                tests.insert(nodes[test as usize].id(), Some(unit.id()));
            }
        }
        Ok(tests)
    }

    pub fn page(&self) -> Page {
        Page::encode(self, self.layers.clone())
    }
}

pub(crate) fn selection_id(page: &Page) -> String {
    page.digest.to_string()[..12].to_owned()
}

impl Workspace {
    pub(crate) fn save(&self, page: &Page, selection: &Selection) -> Result<()> {
        // Asking again in the same minute need not wait for the disk.
        let time =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let is_it =
            |(digest, saved): (Digest, i64)| digest == page.digest && saved.abs_diff(time) < 60;
        if self.store()?.last_selection()?.is_some_and(is_it) {
            return Ok(());
        }
        let summary: Summary = (selection.verdict, selection.tests.len(), selection.changed.len());
        let row = SelectionRow {
            id: selection.id.clone(),
            time,
            summary: testwake_graph::encode(&summary),
            digest: page.digest,
        };
        Ok(self.store()?.write(|writer| {
            writer.put([page])?;
            writer.save_selection(&row)
        })?)
    }

    /// The graph that a selection pins.
    pub(crate) fn graph_of(&self, saved: &Saved) -> Result<Graph> {
        Ok(Graph::new(saved.layers.iter().map(|&root| self.layer(root)).collect::<Result<_>>()?))
    }

    /// The selection with this id or prefix of one, or `last`.
    pub(crate) fn saved(&self, name: &str) -> Result<(String, Saved)> {
        let rows = self.store()?.selections()?;
        let mut matching = rows.iter().filter(|it| !name.is_empty() && it.id.starts_with(name));
        let row = match (matching.next(), matching.next()) {
            _ if name == "last" => rows.first(),
            (Some(a), Some(b)) => {
                return Err(Error::Usage(format!(
                    "`{name}` could be selection {} or {}; give more of the id",
                    a.id, b.id
                )));
            }
            (row, _) => row,
        };
        let row = row.ok_or_else(|| Error::UnknownSelection(name.to_owned()))?;
        Ok((row.id.clone(), self.page(row.digest)?))
    }

    pub(crate) fn saved_selections(&self) -> Result<Vec<SavedSelection>> {
        let brief = |row: SelectionRow| {
            let (verdict, tests, changed): Summary =
                postcard::from_bytes(&row.summary).map_err(|_| PageError::damaged())?;
            Ok(SavedSelection { id: row.id, time: row.time as u64, verdict, tests, changed })
        };
        self.store()?.selections()?.into_iter().map(brief).collect()
    }
}
