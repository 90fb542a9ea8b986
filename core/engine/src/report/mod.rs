//! One saved selection as a page that needs no other file.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;
use testwake_graph::{Origin, Provenance};
use testwake_model::{Fallback, Result};
use testwake_project::Project;

use crate::explain::Judge;
use crate::misses::{MissedTest, missed_tests};
use crate::reply::Reason;
use crate::rules::{rule_graph, rule_provenance};
use crate::saved::{self, SavedWave, SuiteSelection};
use crate::selecting::untested;
use crate::statistics::{FlakyTest, flaky_tests, mean_durations};

pub const REPORT_FILE: &str = "report.html";

/// What `page.js` draws. Chains share their ends, so its size is linear in the tests and units.
#[derive(Default, Serialize)]
struct Content<'a> {
    id: String,
    changed: BTreeSet<&'a str>,
    untested: Vec<&'a str>,
    fallbacks: BTreeSet<&'a Fallback>,
    flaky: Vec<FlakyTest>,
    misses: Vec<MissedTest>,
    gate: Option<&'a serde_json::Value>,
    /// An id, and unless it changed, the link that it depends on and that edge's origin.
    links: Vec<(String, Option<(usize, Origin)>)>,
    /// Whether a test is selected, and why.
    verdicts: Vec<(bool, Reason, String)>,
    tests: Vec<Row<'a>>,
    /// The changed units that some test depends on.
    #[serde(skip)]
    tested: BTreeSet<&'a str>,
}

/// A test's id, its verdict, its link if a change reaches it, its mean seconds, and its suite.
type Row<'a> = (String, usize, Option<usize>, Option<f64>, Option<&'a str>);

/// The page of a saved selection. Durations are those under the keys `platforms`, and `gate` is what
/// the gate adds.
pub fn page(
    project: &Project,
    selection: &str,
    platforms: &[String],
    gate: Option<&serde_json::Value>,
) -> Result<String> {
    let json = project.retrying(|| {
        let ((id, parts), durations) =
            (saved::load(project, selection)?, mean_durations(project, platforms)?);
        let (flaky, misses) = (flaky_tests(project)?, missed_tests(project)?);
        let mut content = Content { id, flaky, misses, gate, ..Content::default() };
        parts.iter().try_for_each(|part| content.add(project, part, &durations))?;
        content.untested = content.changed.difference(&content.tested).copied().collect();
        Ok(serde_json::to_string(&content).expect("the content is plain data"))
    })?;
    // With no `<` in it, no name can end the element that holds the content.
    let json = json.replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    Ok(format!(include_str!("page.html"), style = style, script = script, json = json))
}

impl<'a> Content<'a> {
    fn add(
        &mut self,
        project: &Project,
        part: &'a SuiteSelection,
        durations: &FxHashMap<String, f64>,
    ) -> Result<()> {
        let (saved, graph) = (&part.saved, part.saved.graph(project)?);
        let rules = rule_graph(&saved.rules, &graph)?;
        let restore = |wave: &SavedWave| Provenance::restore(&graph, &wave.provenance);
        let mut provenances = saved.waves.iter().map(restore).collect::<Result<Vec<_>, _>>()?;
        provenances.push(rule_provenance(&saved.rules, &rules)?);

        let mut reached: FxHashMap<&str, (usize, Option<&str>)> = FxHashMap::default();
        for (index, provenance) in provenances.iter().enumerate() {
            let (first, nodes, nearest) =
                (self.links.len(), provenance.nodes(), provenance.nearest_changes()?);
            let steps = (provenance.steps()?.into_iter())
                .map(|step| step.map(|(to, label)| (first + to as usize, label.origin)));
            self.links.extend(nodes.iter().map(|node| node.id().to_owned()).zip(steps));
            let wave = saved.waves.get(index);
            let all = || provenance.tests().map(|(number, _)| number).collect();
            for test in wave
                .map_or_else(all, |wave| wave.tests.clone())
                .into_iter()
                .map(|test| test as usize)
            {
                let changed = wave.map(|_| nodes[nearest[test] as usize].id());
                reached.entry(nodes[test].id()).or_insert((first + test, changed));
            }
        }

        let (judge, mut numbers) = (Judge::new(&graph, saved), BTreeMap::new());
        for (test, declared) in graph.tests()? {
            let (link, changed) =
                reached.get(test).map_or((None, None), |&(link, unit)| (Some(link), unit));
            let (selected, reason, why) = judge.verdict(test, changed)?;
            let number = *numbers.entry((reason as u8, why.clone())).or_insert_with(|| {
                self.verdicts.push((selected, reason, why));
                self.verdicts.len() - 1
            });
            let seconds = durations.get(test).copied().or(declared);
            self.tests.push((test.to_owned(), number, link, seconds, part.suite.as_deref()));
        }
        let untested = untested(provenances.iter(), saved.changed.iter())?;
        self.changed.extend(saved.changed.iter().map(String::as_str));
        self.tested.extend(
            saved.changed.iter().map(String::as_str).filter(|id| !saved::lists(&untested, id)),
        );
        self.fallbacks.extend(&saved.fallbacks);
        Ok(())
    }
}
