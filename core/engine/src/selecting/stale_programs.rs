//! Finds the tests that would run a program which is older than its sources.

use rustc_hash::FxHashSet;
use testwake_graph::{Graph, Provenance};
use testwake_model::Result;
use testwake_model::ids::ANY_FILE;
use testwake_model::words::some;

use crate::view::View;

/// Says so if any of these tests would.
pub fn stale_programs(view: &View<'_>, tests: &[String]) -> Result<Option<String>> {
    let Some(lag) = view.source.build().map(|build| &build.lag) else { return Ok(None) };
    let Some(fallback) = lag.fallbacks.first() else { return Ok(None) };
    // A test that is listed itself has no program at all. If it runs, it fails.
    let (mut unstartable, mut seeds) = (FxHashSet::default(), Vec::new());
    for id in &lag.changed {
        match view.graph.find(id)?.is_some_and(|node| node.is_test()) {
            true => _ = unstartable.insert(id),
            false => seeds.push(id.as_str()),
        }
    }
    // A test whose inputs are unknown may start any program.
    if !seeds.is_empty() {
        seeds.push(ANY_FILE);
    }
    // So may one that has a trace, now that it has changed.
    let graph =
        Graph::new(view.graph.layers().iter().chain(view.declared_layers()).cloned().collect());
    let (reached, mut stale) = (Provenance::derive(&graph, seeds)?, Vec::new());
    for test in tests.iter().filter(|test| !unstartable.contains(test)) {
        if fallback.runs_everything() || reached.find(test)?.is_some() {
            stale.push(test);
        }
    }
    Ok((!stale.is_empty())
        .then(|| format!("the result of {} cannot count: {}", some(&stale), fallback.message)))
}
