//! Counts the tests that each cause selects, so that a summary can say why a selection is wide.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::Wave;
use testwake_model::{FallbackKind, Result, Sense, ids};

use crate::reply::{Cause, CauseCount, SelectedTest};
use crate::saved::Saved;

/// A unit is worth naming if this share of a change's tests pass through it.
const MOST: f64 = 0.8;

/// Each of `tests` counts under the cause that its reason starts with.
pub fn count(waves: &[Wave<'_>], saved: &Saved, tests: &[SelectedTest]) -> Result<Vec<CauseCount>> {
    let by_change = tests.iter().filter(|test| test.cause == Cause::Change);
    let mut left: FxHashSet<&str> = by_change.map(|test| test.id.as_str()).collect();
    let mut causes = Vec::new();
    for wave in waves {
        causes.extend(of_wave(wave, &mut left)?);
    }
    let fallback = saved.fallbacks.iter().find(|fallback| fallback.names_tests());
    let mut others: BTreeMap<String, CauseCount> = BTreeMap::new();
    for test in tests.iter().filter(|test| test.cause != Cause::Change) {
        let rule =
            saved.rules.iter().find(|rule| test.cause == Cause::Rule && rule.selects(&test.id));
        let (unit, summary, remedy) = match (rule, saved.always_run_reason(&test.id), fallback) {
            (Some(rule), ..) => {
                (Some(&rule.id), format!("rule {} matches {}", rule.id, rule.paths[0]), None)
            }
            (_, Some(reason), _) if test.cause == Cause::AlwaysRun => {
                (None, reason.words_for_many().into(), None)
            }
            (.., Some(fallback)) if fallback.kind == FallbackKind::Requested => {
                (None, fallback.message.clone(), None)
            }
            (.., Some(fallback)) => {
                let summary = fallback
                    .path
                    .as_ref()
                    .map_or("a fallback".into(), |path| format!("the fallback for {path}"));
                (fallback.path.as_ref(), summary, Some(&fallback.message))
            }
            _ => (None, "a fallback".into(), None),
        };
        let new = |summary: &String| CauseCount {
            cause: test.cause,
            unit: unit.cloned(),
            through: None,
            tests: 0,
            summary: summary.clone(),
            remedy: remedy.cloned(),
        };
        others.entry(summary).or_insert_with_key(new).tests += 1;
    }
    Ok(summed(causes.into_iter().chain(others.into_values())))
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
        let path: Vec<&str> = path.map(|node| nodes[node].id()).collect();
        let (unit, through) = (path[0], path[1..].last());
        let changed = if unit == ids::ANY_FILE { "a file" } else { unit };
        CauseCount {
            cause: Cause::Change,
            unit: Some(unit.to_owned()),
            through: through.map(|&id| id.to_owned()),
            tests: below[change],
            summary: through.map_or(format!("{changed} changed"), |id| {
                format!("{changed} changed, and they reach it through {id}")
            }),
            remedy: path.iter().find_map(|id| remedy(id)).map(str::to_owned),
        }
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
