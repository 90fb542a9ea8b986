//! Counts the tests that each cause selects, so that a summary can say why a selection is wide.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::Wave;
use testwake_model::{Fallback, FallbackKind, Result, Sense, ids};

use crate::reply::{Cause, CauseCount, SelectedTest};
use crate::saved::Saved;

/// A unit is worth naming if this share of a change's tests pass through it.
const MOST: f64 = 0.8;

/// Each of `tests` counts under the cause that its reason starts with.
pub fn count(waves: &[Wave<'_>], saved: &Saved, tests: &[SelectedTest]) -> Result<Vec<CauseCount>> {
    let with =
        |cause| tests.iter().filter(move |test| test.cause == cause).map(|test| test.id.as_str());
    let mut causes = of_changes(waves, with(Cause::Change))?;
    let mut add =
        |cause, unit: Option<&String>, summary: String, remedy: Option<&String>, tests| {
            let (unit, remedy) = (unit.cloned(), remedy.cloned());
            causes.push(CauseCount { cause, unit, through: None, tests, summary, remedy });
        };
    let first_rule = |test| saved.rules.iter().position(|rule| rule.selects(test));
    for (index, tests) in tally(with(Cause::Rule).filter_map(first_rule)) {
        let rule = &saved.rules[index];
        add(
            Cause::Rule,
            Some(&rule.id),
            format!("rule {} matches {}", rule.id, rule.paths[0]),
            None,
            tests,
        );
    }
    let mut reasons = tally(saved.always_run.iter().map(|(_, reason)| reason.words_for_many()));
    // Only if a change or a rule selects some of them too, or another shard has some, is each looked up.
    if with(Cause::AlwaysRun).count() != saved.always_run.len() {
        reasons = tally(
            with(Cause::AlwaysRun)
                .filter_map(|test| Some(saved.always_run_reason(test)?.words_for_many())),
        );
    }
    for (words, tests) in reasons {
        add(Cause::AlwaysRun, None, words.into(), None, tests);
    }
    if let Some(Fallback { kind, path, message, .. }) =
        saved.fallbacks.iter().find(|fallback| fallback.names_tests())
    {
        let (summary, remedy) = match path {
            _ if *kind == FallbackKind::Requested => (message.clone(), None),
            Some(path) => (format!("the fallback for {path}"), Some(message)),
            None => ("a fallback".into(), Some(message)),
        };
        add(Cause::Fallback, path.as_ref(), summary, remedy, with(Cause::Fallback).count());
    }
    Ok(summed(causes.into_iter().filter(|cause| cause.tests > 0)))
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn of_changes<'t>(
    waves: &[Wave<'_>],
    tests: impl Iterator<Item = &'t str>,
) -> Result<Vec<CauseCount>> {
    let waves: Vec<&Wave<'_>> = waves.iter().filter(|wave| !wave.tests.is_empty()).collect();
    // With one change, and nothing between it and its tests, there is no path to follow.
    if let [Wave { provenance, .. }] = waves[..]
        && let [change] = provenance.changed()
        && provenance.nodes()[1..].iter().all(|node| node.is_test())
    {
        return Ok(vec![of_path(&[change.id()], tests.count())]);
    }
    let (mut left, mut causes) = (tests.collect(), Vec::new());
    for wave in waves {
        causes.extend(of_wave(wave, &mut left)?);
    }
    Ok(causes)
}

/// `path` leads from a change through the units that nearly all its tests share.
fn of_path(path: &[&str], tests: usize) -> CauseCount {
    let (unit, through) = (path[0], path[1..].last());
    let changed = if unit == ids::ANY_FILE { "a file" } else { unit };
    let summary = match through {
        Some(shared) => format!("{changed} changed, and they reach it through {shared}"),
        None => format!("{changed} changed"),
    };
    let (unit, through) = (Some(unit.to_owned()), through.map(|&id| id.to_owned()));
    let remedy = path.iter().find_map(|id| remedy(id)).map(str::to_owned);
    CauseCount { cause: Cause::Change, unit, through, tests, summary, remedy }
}

/// Adds up equal causes, and puts the widest first.
pub fn summed(causes: impl Iterator<Item = CauseCount>) -> Vec<CauseCount> {
    let mut sums: BTreeMap<String, CauseCount> = BTreeMap::new();
    for cause in causes {
        sums.entry(cause.summary.clone())
            .and_modify(|sum| sum.tests += cause.tests)
            .or_insert(cause);
    }
    let mut causes = Vec::from_iter(sums.into_values());
    causes.sort_by_key(|cause| Reverse(cause.tests));
    causes
}

/// Takes the wave's tests out of `left`, and counts each under its nearest change.
fn of_wave(wave: &Wave<'_>, left: &mut FxHashSet<&str>) -> Result<Vec<CauseCount>> {
    let (nodes, steps) = (wave.provenance.nodes(), wave.provenance.steps()?);
    let next = |node: usize| steps[node].map(|(to, _)| to as usize);
    // The shortest paths form one tree for each change. Each node gets the number of tests below it.
    let (mut below, mut waiting) = (vec![0_usize; nodes.len()], vec![0_u32; nodes.len()]);
    for &test in &wave.tests {
        below[test as usize] = usize::from(left.remove(nodes[test as usize].id()));
    }
    (0..nodes.len()).filter_map(next).for_each(|to| waiting[to] += 1);
    let mut ready: Vec<usize> = (0..nodes.len()).filter(|&node| waiting[node] == 0).collect();
    let mut busiest_child: FxHashMap<usize, usize> = FxHashMap::default();
    while let Some(node) = ready.pop() {
        let Some(to) = next(node) else { continue };
        below[to] += below[node];
        if below[node] > busiest_child.get(&to).map_or(1, |&other| below[other]) {
            busiest_child.insert(to, node);
        }
        waiting[to] -= 1;
        ready.extend((waiting[to] == 0).then_some(to));
    }

    let cause = |change: usize| {
        let is_shared = |node: &usize| below[*node] as f64 >= MOST * below[change] as f64;
        let path = std::iter::successors(Some(change), |node| {
            busiest_child.get(node).copied().filter(is_shared)
        });
        of_path(&Vec::from_iter(path.map(|node| nodes[node].id())), below[change])
    };
    Ok((0..nodes.len())
        .filter(|&node| next(node).is_none() && below[node] > 0)
        .map(cause)
        .collect())
}

/// What to do about a unit that ties many tests to many changes.
fn remedy(unit: &str) -> Option<&'static str> {
    Some(match unit {
        ids::SESSION => {
            "it is used outside any test, so all depend on it; use it only in the tests that need it"
        }
        ids::OPTIONS => "give the runner the same options and plugins in each run",
        ids::ANY_FILE => {
            "these tests start a program whose files are not known; run them where processes can be watched"
        }
        ids::ALL_VARIABLES => {
            "these tests pass on the whole environment; keep it the same from run to run"
        }
        _ if unit == Sense::Code.unobserved() => {
            "their code could not be traced; leave other tracers off"
        }
        _ if unit.starts_with(ids::ENVIRONMENT) => "keep this variable the same from run to run",
        _ => return None,
    })
}
