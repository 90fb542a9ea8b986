//! One saved selection as a page that needs no other file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Serialize;
use testwake_graph::{Graph, Provenance};

use crate::explain::Judge;
use crate::saved::Saved;
use crate::selecting::rules::{rule_graph, rule_provenance};
use crate::selecting::untested;
use crate::view::REPORT_FOLDER;
use crate::{
    Error, Fallback, FlakyTest, GateReport, GateTest, MissedTest, Origin, Reason, Result, Workspace,
};

pub(crate) const REPORT_FILE: &str = "report.html";

/// What `page.js` draws. Chains share their ends, so its size is linear in the tests and units.
#[derive(Serialize)]
struct Content<'a> {
    id: &'a str,
    changed: &'a [String],
    untested: Vec<String>,
    fallbacks: &'a [Fallback],
    flaky: Vec<FlakyTest>,
    misses: Vec<MissedTest>,
    gate: Option<Gate<'a>>,
    /// An id, and unless it changed, the link that it depends on and that edge's origin.
    links: Vec<(&'a str, Option<(usize, Origin)>)>,
    /// Whether a test is selected, and why.
    verdicts: Vec<(bool, Reason, String)>,
    /// An id, its verdict, its link if a change reaches it, and its mean seconds.
    tests: Vec<(&'a str, usize, Option<usize>, Option<f64>)>,
}

#[derive(Serialize)]
struct Gate<'a> {
    passed: bool,
    problems: &'a [String],
    tests: &'a [GateTest],
}

impl Workspace {
    /// Writes a saved selection (an id, or `last`) as one HTML file, by default
    /// `quality-report/report.html`. Returns where it is.
    pub fn report(&self, selection: &str, file: Option<&Path>) -> Result<PathBuf> {
        if !self.has_store() {
            return Err(Error::UnknownSelection(selection.to_owned()));
        }
        self.need_files("write a report", "explain each test")?;
        if file == Some(Path::new("-")) {
            return Err(Error::Usage("a report goes to a file, not to `-`; name one".into()));
        }
        let page = self.report_page(selection, None)?;
        let is_ours = file.is_none();
        let file = file.map_or_else(
            || self.root().join(REPORT_FOLDER).join(REPORT_FILE),
            |it| self.locate(it),
        );
        let made = std::fs::create_dir_all(file.parent().unwrap_or(self.root()));
        let ignore = || std::fs::write(file.with_file_name(".gitignore"), "*\n");
        let made = made.and_then(|()| if is_ours { ignore() } else { Ok(()) });
        made.and_then(|()| std::fs::write(&file, page)).map_err(Error::io(&file))?;
        Ok(file)
    }

    pub(crate) fn report_page(&self, selection: &str, gate: Option<&GateReport>) -> Result<String> {
        let json = self.retrying(|| {
            let (id, saved) = self.saved(selection)?;
            let graph = self.graph_of(&saved)?;
            let rules = rule_graph(&saved.rules, &graph)?;
            let mut content = self.content(&id, &saved, &graph, &rules)?;
            content.gate =
                gate.map(|it| Gate { passed: it.passed, problems: &it.problems, tests: &it.tests });
            Ok(serde_json::to_string(&content).expect("the content is plain data"))
        })?;
        // With no `<` in it, no name can end the element that holds the content.
        let json = json.replace('<', "\\u003c");
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        Ok(format!(include_str!("page.html"), style = style, script = script, json = json))
    }

    fn content<'a>(
        &self,
        id: &'a str,
        saved: &'a Saved,
        graph: &'a Graph,
        rules: &'a Graph,
    ) -> Result<Content<'a>> {
        let restore = |it: &crate::saved::SavedWave| Provenance::restore(graph, &it.provenance);
        let mut provenances = saved.waves.iter().map(restore).collect::<Result<Vec<_>, _>>()?;
        provenances.push(rule_provenance(&saved.rules, rules)?);

        let mut links = Vec::new();
        let mut reached: FxHashMap<&str, (usize, Option<&str>)> = FxHashMap::default();
        for (index, provenance) in provenances.iter().enumerate() {
            let (first, nodes, nearest) =
                (links.len(), provenance.nodes(), provenance.nearest_changes()?);
            let steps = provenance
                .steps()?
                .into_iter()
                .map(|it| it.map(|(to, label)| (first + to as usize, label.origin)));
            links.extend(nodes.iter().map(|it| it.id()).zip(steps));
            let wave = saved.waves.get(index);
            let tests = wave
                .map_or_else(|| provenance.tests().map(|it| it.0).collect(), |it| it.tests.clone());
            for test in tests.into_iter().map(|it| it as usize) {
                let changed = wave.map(|_| nodes[nearest[test] as usize].id());
                reached.entry(nodes[test].id()).or_insert((first + test, changed));
            }
        }

        let (judge, durations) = (Judge::new(graph, saved), self.mean_durations()?);
        let (mut verdicts, mut numbers, mut tests) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (test, declared) in graph.tests()? {
            let (link, changed) = reached.get(test).map_or((None, None), |it| (Some(it.0), it.1));
            let verdict = judge.verdict(test, changed)?;
            let number =
                *numbers.entry((verdict.1 as u8, verdict.2.clone())).or_insert_with(|| {
                    verdicts.push(verdict);
                    verdicts.len() - 1
                });
            tests.push((test, number, link, durations.get(test).copied().or(declared)));
        }
        Ok(Content {
            id,
            changed: &saved.changed,
            untested: untested(provenances.iter(), saved.changed.iter())?,
            fallbacks: &saved.fallbacks,
            flaky: self.flaky_tests()?,
            misses: self.missed_tests()?,
            gate: None,
            links,
            verdicts,
            tests,
        })
    }
}
