//! Explains one test from a saved selection. A fresh explanation saves one in memory first, so the
//! two cannot disagree.

use testwake_graph::{Derivation, Graph, Label, NamedEdge, Node, Provenance, path_of};
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::words::some;
use testwake_model::{Error, Fallback, FallbackKind, REPLY_VERSION, Result, Sense};
use testwake_policy::PathGlobs;
use testwake_project::Project;

use crate::reply::{Edge, Explanation, Reason, Rule};
use crate::rules::{rule_graph, rule_provenance};
use crate::saved::{Saved, SuiteSelection, lists};

const SUGGESTIONS: usize = 5;

/// Says whether the selection with this id and these parts holds `test`, and why. `platforms` gives
/// the keys of the evidence of the suites' last runs.
pub fn explain(
    project: &Project,
    test: &str,
    selection: String,
    parts: &[SuiteSelection],
    platforms: &dyn Fn() -> Result<Vec<String>>,
) -> Result<Explanation> {
    let graphs = parts.iter().map(|part| part.saved.graph(project)).collect::<Result<Vec<_>>>()?;
    let readings = project.readings(test);
    for id in [test].into_iter().chain(readings.iter().map(String::as_str)) {
        let mut found = Vec::new();
        for (SuiteSelection { suite, saved }, graph) in parts.iter().zip(&graphs) {
            if let Some(node) = graph.find(id)?.filter(Node::is_test) {
                found.push(Explanation {
                    suite: suite.clone(),
                    ..explain_node(graph, node, &selection, saved)?
                });
            }
        }
        // Several suites may have one test, and it runs if any of them selects it.
        if let Some(explanation) = found.into_iter().min_by_key(|explanation| !explanation.selected)
        {
            return Ok(explanation);
        }
    }
    if parts.iter().any(|part| part.saved.runner_finds_tests) {
        for platform in platforms()? {
            if project.store()?.tests(&platform)?.iter().any(|row| row.id == test) {
                return Ok(first_seen(test, selection));
            }
        }
    }
    let known = graphs.iter().map(Graph::tests).collect::<Result<Vec<_>, _>>()?;
    let near = near_matches(test, known.iter().flatten().map(|(id, _)| *id));
    Err(Error::UnknownTest { test: test.to_owned(), near })
}

fn explain_node(
    graph: &Graph,
    node: Node<'_>,
    selection: &str,
    saved: &Saved,
) -> Result<Explanation> {
    let test = node.id();
    let rules: Vec<_> = saved.rules.iter().filter(|it| it.selects(test)).cloned().collect();
    let rule_graph = rule_graph(&rules, graph)?;
    let mut reaching = Vec::new();
    for wave in &saved.waves {
        let provenance = Provenance::restore(graph, &wave.provenance)?;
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
    let (chain, due) = (derivation.chain(), saved.always_run_reason(test));
    let judge = Judge::new(graph, saved);
    let ((selected, reason, mut summary), fallback) =
        (judge.verdict(test, changed)?, judge.fallback(test));
    let on_its_way = |id: &str| {
        derivation.changed.contains(id) || derivation.edges.iter().any(|edge| edge.to == id)
    };
    let applies = |it: &&Fallback| match it.names_tests() {
        true => fallback.is_some(),
        false => it.path.as_deref().is_some_and(on_its_way),
    };
    let fallbacks: Vec<_> = saved.fallbacks.iter().filter(applies).cloned().collect();
    let alternatives = [(due.is_some(), "always_run"), (fallback.is_some(), "fallback")];
    let alternatives: Vec<&str> = alternatives.iter().filter(|it| it.0).map(|it| it.1).collect();
    let uncovered =
        uncovered(graph, saved, test, &chain, fallback.filter(|_| reason == Reason::Fallback))?;
    if !uncovered.is_empty() {
        let names: Vec<&str> = uncovered.iter().map(|sense| sense.as_str()).collect();
        summary += &format!(" (not observed: its {})", names.join(" and "));
    }
    Ok(Explanation {
        version: REPLY_VERSION,
        selection: selection.to_owned(),
        suite: None,
        uncovered,
        test: test.to_owned(),
        selected,
        reason,
        summary,
        changed: derivation.changed.iter().map(|&id| id.to_owned()).collect(),
        chain: chain.iter().map(edge).collect(),
        edges: derivation.edges.iter().map(edge).collect(),
        expression: derivation.expression(&alternatives),
        fallbacks,
        rules: rules.into_iter().map(|it| Rule { id: it.id, rationale: it.rationale }).collect(),
    })
}

/// The senses whose broad edges select a test: on its way to a change, or through a `fallback`.
fn uncovered(
    graph: &Graph,
    saved: &Saved,
    test: &str,
    chain: &[NamedEdge<'_>],
    fallback: Option<&Fallback>,
) -> Result<Vec<Sense>> {
    let is_on_chain = |sense: &Sense| chain.iter().any(|edge| edge.to == sense.unobserved());
    let mut senses: Vec<Sense> = Sense::ALL.into_iter().filter(is_on_chain).collect();
    let is_for_files = |fallback: &Fallback| {
        fallback.kind == FallbackKind::Unobserved
            || fallback.kind == FallbackKind::UnknownPath && saved.runner_finds_tests
    };
    if fallback.is_some_and(is_for_files) {
        let is_connected =
            Provenance::derive(graph, [Sense::Services.unobserved()])?.find(test)?.is_some();
        let is_unwatched =
            Provenance::derive(graph, [Sense::Files.unobserved()])?.find(test)?.is_some();
        senses.push(if is_connected && !is_unwatched { Sense::Services } else { Sense::Files });
    }
    Ok(senses)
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
        suite: None,
        uncovered: Vec::new(),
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
    components: Vec<(&'a str, PathGlobs)>,
}

impl<'a> Judge<'a> {
    pub fn new(graph: &'a Graph, saved: &'a Saved) -> Self {
        let globs = |texts: &[String]| {
            PathGlobs(texts.iter().filter_map(|it| it.clone().try_into().ok()).collect())
        };
        Self {
            graph,
            saved,
            components: saved
                .component_globs
                .iter()
                .map(|it| (it.0.as_str(), globs(&it.1)))
                .collect(),
        }
    }

    /// The first fallback that selects the test.
    fn fallback(&self, test: &str) -> Option<&'a Fallback> {
        let is_named = self.saved.fallback_tests.as_ref().is_none_or(|tests| lists(tests, test));
        self.saved.fallbacks.iter().find(|it| is_named && it.names_tests())
    }

    /// Whether it is selected, and why. `changed` is a unit that the graph leads to from it.
    pub fn verdict(&self, test: &str, changed: Option<&str>) -> Result<(bool, Reason, String)> {
        let saved = self.saved;
        let reasons = || saved.reasons(test, changed.map(|unit| format!("{unit} changed")));
        let (reason, why) = match self.fallback(test) {
            _ if changed.is_some() => (Reason::Change, reasons()),
            _ if saved.rules.iter().any(|it| it.selects(test)) => (Reason::Rule, reasons()),
            _ if saved.always_run_reason(test).is_some() => (Reason::AlwaysRun, reasons()),
            Some(fallback) => (Reason::Fallback, fallback.message.clone()),
            None => {
                let (reason, mut why) = self.exclusion(test)?;
                if !saved.untouched.is_empty() {
                    why +=
                        &format!("; it was watched, and did not touch {}", some(&saved.untouched));
                }
                return Ok((false, reason, why));
            }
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
        let claimed = self.components.iter().filter(|it| it.1.matches(path_of(test)));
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
