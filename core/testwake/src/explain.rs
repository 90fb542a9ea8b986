//! Explains one test from a saved selection. A fresh explanation saves one in memory first, so the
//! two cannot disagree.

use testwake_graph::{Derivation, Graph, Label, NamedEdge, Node, Provenance, path_of};
use testwake_policy::PathGlobs;

use crate::saved::{Saved, selection_id};
use crate::selecting::rules::{rule_graph, rule_provenance};
use crate::workspace::DEFAULT_COMPONENT;
use crate::{
    Edge, Error, Explanation, Fallback, REPLY_VERSION, Reason, Result, Rule, Subject, Workspace,
};

const SUGGESTIONS: usize = 5;

impl Workspace {
    /// Says whether a selection holds `test`, and why.
    pub fn explain(&self, test: &str, subject: &Subject) -> Result<Explanation> {
        match subject {
            Subject::Fresh(request) => {
                request.check()?;
                self.with_view(request.manifest.as_deref(), |view| {
                    let saved = view.select(request)?.saved;
                    self.explain_saved(test, selection_id(&saved.page()), &saved)
                })
            }
            Subject::Saved(name) if !self.has_store() => Err(Error::UnknownSelection(name.clone())),
            Subject::Saved(name) => self.retrying(|| {
                let (id, saved) = self.saved(name)?;
                self.explain_saved(test, id, &saved)
            }),
        }
    }

    fn explain_saved(&self, test: &str, selection: String, saved: &Saved) -> Result<Explanation> {
        let graph = self.graph_of(saved)?;
        let node = match self.find_test(&graph, test) {
            Err(Error::UnknownTest { .. }) if saved.traced && self.has_run(test)? => {
                return Ok(first_seen(test, selection));
            }
            found => found?,
        };
        let test = node.id();
        let rules: Vec<_> = saved.rules.iter().filter(|it| it.selects(test)).cloned().collect();
        let rule_graph = rule_graph(&rules, &graph)?;
        let mut reaching = Vec::new();
        for wave in &saved.waves {
            let provenance = Provenance::restore(&graph, &wave.provenance)?;
            if provenance.number_of(&node).is_some_and(|number| wave.tests.contains(&number)) {
                reaching.push(provenance);
            }
        }
        let mut derivation = Derivation::of(&node, &reaching)?;
        let changed =
            (!reaching.is_empty()).then(|| derivation.chain().last().map_or(test, |edge| edge.to));
        if !rules.is_empty() {
            reaching.push(rule_provenance(&rules, &rule_graph)?);
            derivation = Derivation::of(&node, &reaching)?;
        }
        let (chain, ground) = (derivation.chain(), saved.ground(test));
        let judge = Judge::new(&graph, saved);
        let ((selected, reason, summary), doubt) =
            (judge.verdict(test, changed)?, judge.doubt(test));
        let on_its_way = |id: &str| {
            derivation.changed.contains(id) || derivation.edges.iter().any(|edge| edge.to == id)
        };
        let applies = |it: &&Fallback| match it.names_tests() {
            true => doubt.is_some(),
            false => it.path.as_deref().is_some_and(on_its_way),
        };
        let fallbacks: Vec<_> = saved.fallbacks.iter().filter(applies).cloned().collect();
        let alternatives = [(ground.is_some(), "always_run"), (doubt.is_some(), "fallback")];
        let alternatives: Vec<&str> =
            alternatives.iter().filter(|it| it.0).map(|it| it.1).collect();
        Ok(Explanation {
            version: REPLY_VERSION,
            selection,
            test: test.to_owned(),
            selected,
            reason,
            summary,
            changed: derivation.changed.iter().map(|&id| id.to_owned()).collect(),
            chain: chain.iter().map(edge).collect(),
            edges: derivation.edges.iter().map(edge).collect(),
            expression: derivation.expression(&alternatives),
            fallbacks,
            rules: rules
                .into_iter()
                .map(|it| Rule { id: it.id, rationale: it.rationale })
                .collect(),
        })
    }

    fn has_run(&self, test: &str) -> Result<bool> {
        let platform = self.last_platform()?.unwrap_or_default();
        Ok(self.store()?.tests(&platform)?.iter().any(|it| it.id == test))
    }

    fn find_test<'g>(&self, graph: &'g Graph, typed: &str) -> Result<Node<'g>> {
        let readings = self.readings(typed);
        for id in [typed].into_iter().chain(readings.iter().map(String::as_str)) {
            if let Some(node) = graph.find(id)?.filter(Node::is_test) {
                return Ok(node);
            }
        }
        let tests = graph.tests()?;
        Err(Error::UnknownTest {
            test: typed.to_owned(),
            near: near_matches(typed, tests.iter().map(|it| it.0)),
        })
    }
}

/// A test that the runner found only after the selection was made, as it does a new parameter.
fn first_seen(test: &str, selection: String) -> Explanation {
    Explanation {
        version: REPLY_VERSION,
        selection,
        test: test.to_owned(),
        selected: true,
        reason: Reason::AlwaysRun,
        summary: "it was not yet known, and a new test always runs".into(),
        changed: Vec::new(),
        chain: Vec::new(),
        edges: Vec::new(),
        expression: format!("[{test}] = always_run"),
        fallbacks: Vec::new(),
        rules: Vec::new(),
    }
}

fn edge(&NamedEdge { from, to, label }: &NamedEdge<'_>) -> Edge {
    let Label { origin, confidence, distance } = label;
    Edge { from: from.to_owned(), to: to.to_owned(), origin, confidence, distance }
}

/// Reads a saved selection's decisions.
pub(crate) struct Judge<'a> {
    graph: &'a Graph,
    saved: &'a Saved,
    claims: Vec<(&'a str, PathGlobs)>,
}

fn lists(sorted: &[String], test: &str) -> bool {
    sorted.binary_search_by(|it| it.as_str().cmp(test)).is_ok()
}

impl<'a> Judge<'a> {
    pub fn new(graph: &'a Graph, saved: &'a Saved) -> Self {
        let globs = |texts: &[String]| {
            PathGlobs(texts.iter().filter_map(|it| it.clone().try_into().ok()).collect())
        };
        Self {
            graph,
            saved,
            claims: saved.claims.iter().map(|it| (it.0.as_str(), globs(&it.1))).collect(),
        }
    }

    /// The first doubt that selects the test.
    fn doubt(&self, test: &str) -> Option<&'a Fallback> {
        let doubted = self.saved.doubted.as_ref().is_none_or(|tests| lists(tests, test));
        self.saved.fallbacks.iter().find(|it| doubted && it.names_tests())
    }

    /// Whether it is selected, and why. `changed` is a unit that the graph leads to from it.
    pub fn verdict(&self, test: &str, changed: Option<&str>) -> Result<(bool, Reason, String)> {
        let saved = self.saved;
        let grounds = || saved.grounds(test, changed.map(|unit| format!("{unit} changed")));
        let (reason, why) = match self.doubt(test) {
            _ if changed.is_some() => (Reason::Change, grounds()),
            _ if saved.rules.iter().any(|it| it.selects(test)) => (Reason::Rule, grounds()),
            _ if saved.ground(test).is_some() => (Reason::AlwaysRun, grounds()),
            Some(doubt) => (Reason::Fallback, doubt.message.clone()),
            None => return self.exclusion(test).map(|(reason, why)| (false, reason, why)),
        };
        Ok(if lists(&saved.capped, test) {
            (false, Reason::Capped, format!("the cap dropped it, though {why}"))
        } else if lists(&saved.elsewhere, test) {
            (false, Reason::OtherShard, format!("another shard runs it, because {why}"))
        } else {
            (true, reason, why)
        })
    }

    fn exclusion(&self, test: &str) -> Result<(Reason, String)> {
        if self.saved.since_last_pass {
            let why = "it passed earlier, and nothing that it depends on has changed";
            return Ok((Reason::AlreadyPassed, why.into()));
        }
        let Some(node) = self.graph.find(test)?.filter(Node::has_edges) else {
            return Ok((Reason::NoEdges, "it has no edges, so no change can reach it".into()));
        };
        let claimed = self.claims.iter().filter(|it| it.1.matches(path_of(test)));
        let mut components: Vec<&str> = claimed.map(|it| it.0).collect();
        let unclaimed = components.is_empty();
        components.extend(
            self.graph.components_of(&node).filter(|&it| unclaimed || it != DEFAULT_COMPONENT),
        );
        Ok(match components.iter().any(|name| lists(&self.saved.components, name)) {
            true => (Reason::Unreached, "no change reaches it".into()),
            false => {
                (Reason::OutOfScope, format!("no change reaches its component, {}", components[0]))
            }
        })
    }
}

/// Ids that hold the typed text, or are a few edits from it or from its name.
fn near_matches<'a>(typed: &str, tests: impl Iterator<Item = &'a str>) -> Vec<String> {
    let name = |id: &str| {
        id.get(path_of(id).len() + 2..)
            .unwrap_or(id)
            .split('[')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let typed_name = name(typed);
    let score = |id: &str| {
        let similarity = strsim::normalized_damerau_levenshtein;
        let whole = similarity(typed, id.split('[').next().unwrap_or(id));
        whole.max(similarity(&typed_name, &name(id)) * 0.9) + f64::from(id.contains(typed))
    };
    let mut scored: Vec<(f64, &str)> =
        tests.map(|id| (score(id), id)).filter(|it| it.0 >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(SUGGESTIONS).map(|(_, id)| id.to_owned()).collect()
}
