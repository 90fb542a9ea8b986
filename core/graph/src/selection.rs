//! Joins what changes reach with the tests that run regardless.

use crate::graph::Graph;
use crate::page::PageError;
use crate::provenance::Provenance;
use crate::ranking::{self, Cap, Cause, History, Ordering, Pick};
use crate::semiring::{Boolean, Cost, Likelihood, Semiring, SemiringKind, Tropical, Viterbi};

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
    /// Whether a test is in the shard that was asked for, if one was. It applies after the cap.
    pub in_shard: Option<&'a dyn Fn(&str) -> bool>,
    /// Tests that run regardless, besides those that the graph marks so.
    pub always_run: &'a [String],
    /// Tests that a doubt selects.
    pub fallback: &'a [String],
    /// Whether a doubt selects every test of the graph.
    pub everything: bool,
    pub history: &'a dyn Fn(&str) -> History,
}

impl Query<'_> {
    /// Whether anything turns on durations or history, which cost a lookup for each test.
    fn is_timed(&self) -> bool {
        self.semiring == SemiringKind::Cost
            || self.ordering != Ordering::Deterministic
            || self.cap.is_set()
    }

    fn is_ranked(&self) -> bool {
        self.ordering == Ordering::Predictive || self.cap.is_set()
    }
}

pub struct Picks<'a> {
    pub tests: Vec<Pick<'a>>,
    /// Affected tests that the cap dropped.
    pub capped: Vec<Pick<'a>>,
    /// Selected tests that other shards run.
    pub elsewhere: Vec<Pick<'a>>,
}

/// One ground for selecting a test, or the sum of several.
struct Candidate<'a, S> {
    id: &'a str,
    sum: S,
    likelihood: Likelihood,
    reached: bool,
    always_run: bool,
    fallback: bool,
    declared: Option<f64>,
}

impl<'a, S: Semiring> Candidate<'a, S> {
    fn new((id, declared): (&'a str, Option<f64>)) -> Self {
        let (sum, likelihood) = (S::ZERO, Likelihood::ZERO);
        Self { id, sum, likelihood, reached: false, always_run: false, fallback: false, declared }
    }

    fn absorb(&mut self, other: &Self) {
        self.sum = self.sum.plus(other.sum);
        self.likelihood = self.likelihood.plus(other.likelihood);
        self.reached |= other.reached;
        self.always_run |= other.always_run;
        self.fallback |= other.fallback;
        self.declared = self.declared.or(other.declared);
    }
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
    if query.is_ranked() {
        ranking::score(&mut tests);
    }
    let capped = if query.cap.is_set() { ranking::cap(&mut tests, query.cap) } else { Vec::new() };
    let is_elsewhere = |test: &mut Pick<'_>| query.in_shard.is_some_and(|takes| !takes(test.id));
    let elsewhere = tests.extract_if(.., is_elsewhere).collect();
    if query.ordering != Ordering::Deterministic || query.cap.is_set() {
        ranking::order(&mut tests, query.ordering);
    }
    Ok(Picks { tests, capped, elsewhere })
}

/// Sorted by id.
fn affected<'a, S: Semiring>(
    graph: &'a Graph,
    waves: &mut [Wave<'a>],
    query: &Query<'a>,
) -> Result<Vec<Pick<'a>>, PageError> {
    let (ranked, timed) = (query.is_ranked(), query.is_timed());
    let mut candidates = Vec::new();
    for wave in waves.iter_mut().filter(|it| !it.tests.is_empty()) {
        let values = if S::EDGES_ARE_FREE { Vec::new() } else { wave.provenance.evaluate()? };
        let likelihoods = if ranked { wave.provenance.evaluate()? } else { Vec::new() };
        candidates.extend(wave.tests.iter().map(|&number| {
            let node = &wave.provenance.nodes()[number as usize];
            Candidate {
                sum: values.get(number as usize).copied().unwrap_or(S::ONE),
                likelihood: likelihoods.get(number as usize).copied().unwrap_or(Likelihood::ZERO),
                reached: true,
                ..Candidate::new((node.id(), node.duration()))
            }
        }));
    }
    let with_duration = |ids: &'a [String]| -> Result<Vec<_>, PageError> {
        let declared = |id| Ok(graph.find(id)?.and_then(|node| node.duration()));
        ids.iter().map(|id| Ok((id.as_str(), if timed { declared(id)? } else { None }))).collect()
    };
    let always = graph.always_run().chain(with_duration(query.always_run)?);
    candidates.extend(always.map(|test| Candidate { always_run: true, ..Candidate::new(test) }));
    let doubted = if query.everything { graph.tests()? } else { with_duration(query.fallback)? };
    candidates.extend(
        doubted.into_iter().map(|test| Candidate { fallback: true, ..Candidate::new(test) }),
    );
    // Pages hold their nodes in order, so this mostly joins runs that are sorted already.
    candidates.sort_by_key(|it| it.id);
    candidates.dedup_by(|later, first| {
        let same = later.id == first.id;
        if same {
            first.absorb(later);
        }
        same
    });
    let history = |id| if timed { (query.history)(id) } else { History::default() };
    Ok(candidates.into_iter().map(|test| pick(history(test.id), test)).collect())
}

fn pick<S: Semiring>(history: History, test: Candidate<'_, S>) -> Pick<'_> {
    let Candidate { id, always_run, fallback, .. } = test;
    let seconds = history.mean_duration.or(test.declared).unwrap_or(0.0);
    let sum = if always_run || fallback { test.sum.plus(S::ONE) } else { test.sum };
    let (cause, likelihood) = match (test.reached, always_run) {
        (true, _) => (Cause::Change, test.likelihood.0),
        (false, true) => (Cause::AlwaysRun, PATHLESS_LIKELIHOOD),
        (false, false) => (Cause::Fallback, PATHLESS_LIKELIHOOD),
    };
    let value = sum.times(S::run(seconds)).value();
    Pick { id, cause, value, always_run, fallback, seconds, likelihood, history, score: 0.0 }
}
