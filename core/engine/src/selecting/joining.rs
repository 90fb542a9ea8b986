//! Joins the selections of several suites into one.

use std::collections::BTreeSet;

use testwake_graph::Page;
use testwake_model::{Error, Result};
use testwake_project::Project;

use super::Selected;
use crate::reply::{SelectedTest, Selection, Verdict};
use crate::request::{Ordering, SelectRequest};
use crate::saved::{self, Layout};

/// Refuses a request that cannot be answered for this many suites at once.
pub fn check_joinable(request: &SelectRequest, suites: usize) -> Result<()> {
    if suites > 1 && (request.max_tests.is_some() || request.budget.is_some()) {
        return Err(Error::Usage(
            "a cap ranks the tests of one suite; name it with --suite".into(),
        ));
    }
    Ok(())
}

/// A selection, with the pages that explain it.
pub struct Joined {
    pub selection: Selection,
    /// Each suite's page, and last the one that lists them if there are several.
    pages: Vec<Page>,
    first_suite: Option<String>,
}

fn union<T: Clone + Ord>(parts: &[&Selected], list: impl Fn(&Selection) -> &[T]) -> Vec<T> {
    let all: BTreeSet<&T> = parts.iter().flat_map(|part| list(&part.selection)).collect();
    all.into_iter().cloned().collect()
}

fn list_of(parts: &[&Selected]) -> Page {
    saved::suites_page(parts.iter().map(|part| (part.suite.clone(), part.page.digest)).collect())
}

impl Joined {
    /// The id that these parts have when they are joined.
    pub fn id_of(parts: &[&Selected]) -> String {
        match parts {
            [only] => only.selection.id.clone(),
            _ => saved::selection_id(&list_of(parts)),
        }
    }

    /// There must be at least one part. In a ranking, each suite's tests follow the last one's.
    pub fn new(parts: &[&Selected]) -> Self {
        let mut selection = parts[0].selection.clone();
        let mut pages: Vec<Page> = parts.iter().map(|part| part.page.clone()).collect();
        let first_suite = parts[0].suite.clone();
        if parts.len() == 1 {
            return Self { selection, pages, first_suite };
        }
        let list = list_of(parts);
        selection.id = saved::selection_id(&list);
        pages.push(list);

        // Every suite sees the imported graph. A test of it belongs to the suite that runs it, if any.
        let mut unowned = BTreeSet::new();
        let mut stays = |test: &&SelectedTest| {
            test.suite.is_some()
                || !parts.iter().any(|part| part.own_tests.contains(&test.id))
                    && unowned.insert(test.id.clone())
        };
        selection.tests = parts
            .iter()
            .flat_map(|part| &part.selection.tests)
            .filter(&mut stays)
            .cloned()
            .collect();
        if parts[0].saved.ordering == Ordering::Deterministic {
            selection.tests.sort_by(|a, b| a.id.cmp(&b.id));
        }
        selection.verdict = match parts.iter().all(|part| part.selection.verdict == Verdict::All) {
            true => Verdict::All,
            false if selection.tests.is_empty() => Verdict::None,
            false => Verdict::Subset,
        };
        selection.changed = union(parts, |part| &part.changed);
        selection.fallbacks = union(parts, |part| &part.fallbacks);
        selection.causes =
            super::causes::summed(parts.iter().flat_map(|part| part.selection.causes.clone()));
        selection.rules = union(parts, |part| &part.rules);
        selection.collect = union(parts, |part| &part.collect);
        // A change is ignored, or untested, only if it is so for every suite that has a word on it.
        let is_in_all = |id: &String, list: &dyn Fn(&Selection) -> &[String]| {
            let lists_it = |ids: &[String]| {
                ids.iter().any(|other| other == id || testwake_graph::path_of(other) == id)
            };
            parts.iter().all(|part| {
                list(&part.selection).contains(id) || !lists_it(&part.selection.changed)
            })
        };
        selection.ignored = union(parts, |part| &part.ignored);
        selection.ignored.retain(|path| is_in_all(path, &|part| &part.ignored));
        if let Some(untested) = &mut selection.untested {
            *untested = union(parts, |part| part.untested.as_deref().unwrap_or_default());
            untested
                .retain(|id| is_in_all(id, &|part| part.untested.as_deref().unwrap_or_default()));
        }

        let stats = &mut selection.stats;
        stats.components_visited = union(parts, |part| &part.stats.components_visited);
        for Selected { selection: part, own_tests, .. } in &parts[1..] {
            stats.nodes_visited += part.stats.nodes_visited;
            stats.tests_known +=
                if own_tests.is_empty() { part.stats.tests_known } else { own_tests.len() };
            stats.tests_in_other_shards =
                (stats.tests_in_other_shards.zip(part.stats.tests_in_other_shards))
                    .map(|(a, b)| a + b);
            selection.expected_duration =
                selection.expected_duration.zip(part.expected_duration).map(|(a, b)| a + b);
        }
        Self { selection, pages, first_suite }
    }

    /// Saves it as the last selection.
    pub fn save(&self, project: &Project) -> Result<()> {
        let layout = if self.pages.len() > 1 {
            Layout::Several
        } else {
            Layout::One(self.first_suite.clone())
        };
        saved::save(project, &Vec::from_iter(&self.pages), &self.selection, layout)
    }
}
