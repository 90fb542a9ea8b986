//! Which shard runs a test: by its id alone, or as a plan says that is made once for all of them.
//!
//! Either way a shard's own store has no say in it, so shards that know different things still
//! leave no test out.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::Shard;
use testwake_model::{Error, REPLY_VERSION, Result, ids};
use testwake_project::{Project, text};

use crate::request::SelectRequest;

const MAX_MEBIBYTES: u64 = 1024;
const MAX_SHARDS: u32 = 10_000;

/// A selection, split into parts of about equal duration. Its JSON is the file that each shard takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardPlan {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The parts, in order.
    pub shards: Vec<PlannedShard>,
}

/// One part of a [`ShardPlan`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedShard {
    /// The sum of its tests' known durations, in seconds.
    #[serde(default)]
    pub expected_duration: f64,
    /// The tests that it runs whatever its own store says, sorted.
    pub tests: Vec<String>,
}

/// The tests that one shard is to run.
pub struct ShardFilter {
    shard: Shard,
    /// The shard of each test in the plan, from 1.
    planned: FxHashMap<String, u32>,
}

impl ShardFilter {
    /// `None` unless the request is a shard's.
    pub fn of(project: &Project, request: &SelectRequest) -> Result<Option<Self>> {
        let plan = request.shard_plan.as_ref().map(|path| project.locate(path));
        request.shard.map(|shard| Self::new(shard, plan.as_deref())).transpose()
    }

    /// A plan that cannot be used is an error: going by id instead would lose tests, since the
    /// other shards follow it.
    fn new(shard: Shard, plan: Option<&Path>) -> Result<Self> {
        let mut planned = FxHashMap::default();
        let Some(file) = plan else { return Ok(Self { shard, planned }) };
        let invalid =
            |problem: String| Error::Usage(format!("the shard plan {}: {problem}", file.display()));
        let bytes =
            text::read_at_most(file, MAX_MEBIBYTES).map_err(|error| invalid(error.to_string()))?;
        let plan: ShardPlan = serde_json::from_str(&text::decode(&bytes).map_err(invalid)?)
            .map_err(|error| invalid(format!("{error}; make it with `testwake plan`")))?;
        if plan.version != REPLY_VERSION {
            return Err(invalid(format!("version {} is not known", plan.version)));
        } else if plan.shards.len() != shard.count() as usize {
            let count = plan.shards.len();
            return Err(invalid(format!("it is for {count} shards, and this is shard {shard}")));
        }
        for (part, index) in plan.shards.into_iter().zip(1..) {
            planned.extend(part.tests.into_iter().map(|test| (test, index)));
        }
        Ok(Self { shard, planned })
    }

    /// A plan that was made before the runner had found a test's parameters names it without them.
    pub fn takes(&self, test: &str) -> bool {
        match self.planned.get(test).or_else(|| self.planned.get(ids::without_parameters(test))) {
            Some(&index) => index == self.shard.index(),
            None => self.shard.takes(steady_id(test)),
        }
    }

    /// The tests that the plan gives to this shard.
    pub fn planned(&self) -> impl Iterator<Item = &str> {
        let own = self.planned.iter().filter(|(_, index)| **index == self.shard.index());
        own.map(|(test, _)| test.as_str())
    }
}

/// What decides a test's shard. The ids of its cases may differ from one process to the next, as when
/// they hold a time, so cases stay together. One word or small number is the case itself, and can be
/// told apart in any process.
fn steady_id(test: &str) -> &str {
    let whole = ids::without_parameters(test);
    let parameters = test[whole.len()..].trim_matches(['[', ']']);
    let is_word = parameters.chars().all(|letter| letter.is_alphabetic() || letter == '_');
    if is_word || parameters.parse::<u16>().is_ok_and(|number| number < 1000) {
        test
    } else {
        whole
    }
}

/// Refuses a request that no plan can be made of.
pub fn check_plan(request: &SelectRequest, count: u32) -> Result<()> {
    if !(1..=MAX_SHARDS).contains(&count) {
        Err(Error::Usage(format!("the number of shards must be from 1 to {MAX_SHARDS}")))
    } else if request.shard.is_some() {
        Err(Error::Usage("a plan is for all shards, so it takes no shard".into()))
    } else {
        Ok(())
    }
}

impl ShardPlan {
    /// Splits tests, each with its seconds if they are known.
    #[doc(hidden)]
    pub fn balanced(mut tests: Vec<(String, Option<f64>)>, count: u32) -> Self {
        tests.sort_by(|(a, _), (b, _)| a.cmp(b));
        tests.dedup_by(|(a, _), (b, _)| a == b);
        let parts = testwake_graph::balance(
            &Vec::from_iter(tests.iter().map(|(_, seconds)| *seconds)),
            count as usize,
        );
        let mut shards = vec![PlannedShard::default(); count as usize];
        for ((test, seconds), part) in tests.into_iter().zip(parts) {
            let shard = &mut shards[part];
            shard.expected_duration =
                f64::min(shard.expected_duration + seconds.unwrap_or_default(), f64::MAX);
            shard.tests.push(test);
        }
        Self { version: REPLY_VERSION, shards }
    }
}

#[cfg(test)]
mod tests {
    use super::steady_id;

    #[test]
    fn only_a_plain_case_has_a_shard_of_its_own() {
        for test in ["a.py::t", "a.py::t[3]", "a.py::t[empty_list]"] {
            assert_eq!(steady_id(test), test);
        }
        for case in ["a.py::t[3-10:41:07]", "a.py::t[48211]", "a.py::t[0x7f3a]", "a.py::t[value3]"]
        {
            assert_eq!(steady_id(case), "a.py::t");
        }
    }
}
