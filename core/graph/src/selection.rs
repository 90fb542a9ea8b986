//! Joins what changes reach with the tests that run regardless.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::page::PageError;
use crate::provenance::Provenance;
use crate::ranking::{self, Cap, History, Ordering};
use crate::semiring::{
    Boolean, Cost, Likelihood, Semiring, SemiringKind, Tropical, Value, Viterbi,
};
use crate::sharding::Shard;

/// How likely a test with no path to the change is to fail, before its history is counted.
const PATHLESS_LIKELIHOOD: f64 = 0.05;

/// One set of changes, and the tests that it selects. Tests that last passed on different
/// snapshots see different changes, so a selection may have several.
pub struct Wave<'g> {
    pub provenance: Provenance<'g>,
    /// Numbers in `provenance`.
    pub tests: Vec<u32>,
}

impl<'g> Wave<'g> {
    /// Selects each reached test that `applies` to.
    pub fn new(provenance: Provenance<'g>, mut applies: impl FnMut(&'g str) -> bool) -> Self {
        let tests = provenance.tests().filter(|(_, node)| applies(node.id()));
        Self { tests: tests.map(|(number, _)| number).collect(), provenance }
    }
}

pub struct Query<'a> {
    pub semiring: SemiringKind,
    pub ordering: Ordering,
    pub cap: Cap,
    /// Applies after the cap.
    pub shard: Option<Shard>,
    /// Tests that run regardless, besides those that the graph marks so.
    pub always_run: &'a [String],
    /// Tests that a doubt selects.
    pub fallback: &'a [String],
    /// Whether a doubt selects every test of the graph.
    pub everything: bool,
    pub history: &'a dyn Fn(&str) -> History,
}

/// The first ground that holds for a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Change,
    AlwaysRun,
    Fallback,
}

#[derive(Clone, Debug)]
pub struct Pick<'a> {
    pub id: &'a str,
    pub cause: Cause,
    pub value: Value,
    pub always_run: bool,
    pub fallback: bool,
    /// The recorded mean duration, or else the declared one, or else 0.
    pub seconds: f64,
    pub(crate) timed: bool,
    pub(crate) score: f64,
}

pub struct Picks<'a> {
    pub tests: Vec<Pick<'a>>,
    /// Affected tests that the cap dropped.
    pub capped: Vec<Pick<'a>>,
    /// Selected tests that other shards run.
    pub elsewhere: Vec<Pick<'a>>,
}

struct Candidate<S> {
    sum: S,
    likelihood: Likelihood,
    reached: bool,
    always_run: bool,
    fallback: bool,
    declared: Option<f64>,
}

pub fn select<'a>(
    graph: &'a Graph,
    waves: &mut [Wave<'a>],
    query: &Query<'a>,
) -> Result<Picks<'a>, PageError> {
    let mut tests = match query.semiring {
        SemiringKind::Boolean => affected::<Boolean>(graph, waves, query),
        SemiringKind::Viterbi => affected::<Viterbi>(graph, waves, query),
        SemiringKind::Tropical => affected::<Tropical>(graph, waves, query),
        SemiringKind::Cost => affected::<Cost>(graph, waves, query),
    }?;
    let capped = if query.cap.is_set() { ranking::cap(&mut tests, query.cap) } else { Vec::new() };
    let mut elsewhere = Vec::new();
    if let Some(shard) = query.shard {
        ranking::order(&mut tests, Ordering::Deterministic);
        let seconds: Vec<_> = tests.iter().map(|it| it.timed.then_some(it.seconds)).collect();
        let mut taken = shard.takes(&seconds).into_iter();
        elsewhere.extend(tests.extract_if(.., |_| taken.next() == Some(false)));
    }
    ranking::order(&mut tests, query.ordering);
    Ok(Picks { tests, capped, elsewhere })
}

fn candidate<'m, 'a, S: Semiring>(
    candidates: &'m mut FxHashMap<&'a str, Candidate<S>>,
    (id, declared): (&'a str, Option<f64>),
) -> &'m mut Candidate<S> {
    let candidate = candidates.entry(id).or_insert(Candidate {
        sum: S::ZERO,
        likelihood: Likelihood::ZERO,
        reached: false,
        always_run: false,
        fallback: false,
        declared,
    });
    candidate.declared = candidate.declared.or(declared);
    candidate
}

fn affected<'a, S: Semiring>(
    graph: &'a Graph,
    waves: &mut [Wave<'a>],
    query: &Query<'a>,
) -> Result<Vec<Pick<'a>>, PageError> {
    let ranked = query.ordering == Ordering::Predictive || query.cap.is_set();
    let mut candidates = FxHashMap::default();
    for wave in waves {
        let values = wave.provenance.evaluate::<S>()?;
        let likelihoods = if ranked { wave.provenance.evaluate()? } else { Vec::new() };
        candidates.reserve(wave.tests.len());
        for number in wave.tests.iter().map(|&number| number as usize) {
            let node = &wave.provenance.nodes()[number];
            let test = candidate::<S>(&mut candidates, (node.id(), node.duration()));
            test.reached = true;
            test.sum = test.sum.plus(values[number]);
            let likelihood = likelihoods.get(number).copied().unwrap_or(Likelihood::ZERO);
            test.likelihood = test.likelihood.plus(likelihood);
        }
    }
    let with_duration = |ids: &'a [String]| -> Result<Vec<_>, PageError> {
        let declared = |id| Ok(graph.find(id)?.and_then(|node| node.duration()));
        ids.iter().map(|id| Ok((id.as_str(), declared(id)?))).collect()
    };
    for test in graph.always_run().chain(with_duration(query.always_run)?) {
        candidate(&mut candidates, test).always_run = true;
    }
    let doubted = if query.everything { graph.tests()? } else { with_duration(query.fallback)? };
    for test in doubted {
        candidate(&mut candidates, test).fallback = true;
    }
    Ok(candidates.into_iter().map(|(id, test)| pick(id, test, (query.history)(id))).collect())
}

fn pick<S: Semiring>(id: &str, test: Candidate<S>, history: History) -> Pick<'_> {
    let Candidate { always_run, fallback, .. } = test;
    let duration = history.mean_duration.or(test.declared);
    let (seconds, timed) = (duration.unwrap_or(0.0), duration.is_some());
    let sum = if always_run || fallback { test.sum.plus(S::ONE) } else { test.sum };
    let (cause, likelihood) = match (test.reached, always_run) {
        (true, _) => (Cause::Change, test.likelihood.0),
        (false, true) => (Cause::AlwaysRun, PATHLESS_LIKELIHOOD),
        (false, false) => (Cause::Fallback, PATHLESS_LIKELIHOOD),
    };
    let value = sum.times(S::run(seconds)).value();
    let score = ranking::score(likelihood, history, seconds);
    Pick { id, cause, value, always_run, fallback, seconds, timed, score }
}
