//! A selection as the store keeps it: the graph that it pins, what it reached, and its decisions.
//! Its page is part of the store's format, in which enums are numbered, so variants only append.

use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Graph, Page, PageError, Provenance, Shard};
use testwake_model::{Error, Fallback, Result};
use testwake_project::Project;
use testwake_store::SelectionRow;

use crate::reply::{SavedSelection, Selection, Verdict};
use crate::request::{Ordering, Semiring};
use crate::rules::{AlwaysRunReason, Applied};

#[derive(Serialize, Deserialize)]
pub struct SavedWave {
    /// What `Provenance::save` wrote.
    pub provenance: Vec<u8>,
    /// The tests that it selects, by their numbers there.
    pub tests: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    /// The roots of the graph's layers.
    pub layers: Vec<Digest>,
    pub waves: Vec<SavedWave>,
    pub rules: Vec<Applied>,
    pub always_run: Vec<(String, AlwaysRunReason)>,
    /// The tests that a fallback selects; `None` for all.
    pub fallback_tests: Option<Vec<String>>,
    pub fallbacks: Vec<Fallback>,
    /// The tests that the cap dropped, and those that other shards run. Both are sorted.
    pub capped: Vec<String>,
    pub elsewhere: Vec<String>,
    pub shard: Option<Shard>,
    /// Whether the changes were those since each test last passed, and no others.
    pub since_last_pass: bool,
    /// Whether its runner also runs the tests that it finds and that the selection does not know.
    pub runner_finds_tests: bool,
    pub components: Vec<String>,
    /// The manifest's components, each with its globs.
    pub component_globs: Vec<(String, Vec<String>)>,
    /// The rest of what makes one selection differ from another.
    pub changed: Vec<String>,
    pub semiring: Semiring,
    pub ordering: Ordering,
    /// The changed files that no watched test touched. A page of format 1 ends before it.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_empty")]
    pub untouched: Vec<String>,
}

fn or_empty<'de, D: serde::Deserializer<'de>>(rest: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::deserialize(rest).unwrap_or_default())
}

/// Verdict, and the numbers of tests and of changed units.
type Summary = (Verdict, usize, usize);

/// What a selection's page is. It follows the summary, where format 1 has nothing.
#[derive(Serialize, Deserialize)]
pub(crate) enum Layout {
    /// A [`Saved`], of the suite with this name.
    One(Option<String>),
    /// A list of suites' names, each with the page of its [`Saved`].
    Several,
}

/// One suite's part of a selection.
pub struct SuiteSelection {
    pub suite: Option<String>,
    pub saved: Saved,
}

pub(crate) fn lists(sorted: &[String], test: &str) -> bool {
    sorted.binary_search_by(|listed| listed.as_str().cmp(test)).is_ok()
}

impl Saved {
    /// The graph that it pins.
    pub fn graph(&self, project: &Project) -> Result<Graph> {
        Ok(Graph::new(self.layers.iter().map(|&root| project.layer(root)).collect::<Result<_>>()?))
    }

    pub fn always_run_reason(&self, test: &str) -> Option<&AlwaysRunReason> {
        let at = self.always_run.binary_search_by(|it| it.0.as_str().cmp(test)).ok()?;
        Some(&self.always_run[at].1)
    }

    /// All that selects a test other than a fallback, in words, starting with what `changed` says.
    pub fn reasons(&self, test: &str, changed: Option<String>) -> String {
        let rules = self.rules.iter().filter(|it| it.selects(test)).map(Applied::words);
        let all = changed
            .into_iter()
            .chain(rules)
            .chain(self.always_run_reason(test).map(AlwaysRunReason::words));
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
        let unknown =
            self.fallbacks.iter().filter(|it| it.names_tests()).find_map(|it| it.path.as_deref());
        let mut tests: FxHashMap<_, _> = match &self.fallback_tests {
            Some(fallback_tests) => {
                fallback_tests.iter().map(|id| (id.as_str(), unknown)).collect()
            }
            None => graph.tests()?.into_iter().map(|(id, _)| (id, unknown)).collect(),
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

pub fn selection_id(page: &Page) -> String {
    page.digest.to_string()[..12].to_owned()
}

/// The page of a [`Layout::Several`].
pub(crate) fn suites_page(suites: Vec<(Option<String>, Digest)>) -> Page {
    Page::encode(&suites, suites.iter().map(|(_, page)| *page).collect())
}

/// Makes it the last selection. Its own page is the last of `pages`.
pub(crate) fn save(
    project: &Project,
    pages: &[&Page],
    selection: &Selection,
    layout: Layout,
) -> Result<()> {
    let (store, digest) = (project.store()?, pages[pages.len() - 1].digest);
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
    // Asking again in the same minute need not wait for the disk.
    if store
        .last_selection()?
        .is_some_and(|(last, saved)| last == digest && saved.abs_diff(time) < 60)
    {
        return Ok(());
    }
    let summary: Summary = (selection.verdict, selection.tests.len(), selection.changed.len());
    let summary = testwake_graph::encode(&(summary, layout));
    let row = SelectionRow { id: selection.id.clone(), time, summary, digest };
    Ok(store.write(|writer| {
        writer.put(pages.iter().copied())?;
        writer.save_selection(&row)
    })?)
}

fn summary_of(row: &SelectionRow) -> Result<(Summary, Layout)> {
    let (summary, rest) =
        postcard::take_from_bytes(&row.summary).map_err(|_| PageError::damaged())?;
    let layout = if rest.is_empty() { Ok(Layout::One(None)) } else { postcard::from_bytes(rest) };
    Ok((summary, layout.map_err(|_| PageError::damaged())?))
}

pub(crate) fn parts_of(project: &Project, row: &SelectionRow) -> Result<Vec<SuiteSelection>> {
    let pages = match summary_of(row)? {
        (_, Layout::One(suite)) => vec![(suite, row.digest)],
        (_, Layout::Several) => project.page(row.digest)?,
    };
    pages
        .into_iter()
        .map(|(suite, page)| Ok(SuiteSelection { suite, saved: project.page(page)? }))
        .collect()
}

/// The whole id and the parts of the selection with this id or prefix of one, or `last`.
pub fn load(project: &Project, name: &str) -> Result<(String, Vec<SuiteSelection>)> {
    let rows = project.store()?.selections()?;
    let mut matching = rows.iter().filter(|row| !name.is_empty() && row.id.starts_with(name));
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
    Ok((row.id.clone(), parts_of(project, row)?))
}

/// Newest first.
pub fn list(project: &Project) -> Result<Vec<SavedSelection>> {
    let brief = |row: SelectionRow| {
        let ((verdict, tests, changed), _) = summary_of(&row)?;
        Ok(SavedSelection { id: row.id, time: row.time as u64, verdict, tests, changed })
    };
    project.store()?.selections()?.into_iter().map(brief).collect()
}
