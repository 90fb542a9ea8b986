//! What tracers report, in one vocabulary. Only the engine decides what follows from it.
//!
//! Completeness is claimed, never assumed: a tracer lists the senses that it covered, and for each
//! other sense the engine adds a broad edge.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::ids;

/// One way in which a test can depend on something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sense {
    /// The project's code that it runs.
    Code,
    /// The files that it opens, looks for and lists, also from native code.
    Files,
    /// The environment variables that it reads.
    Variables,
    /// What the programs that it starts do.
    Children,
    /// The services that it connects to.
    Services,
}

impl Sense {
    #[doc(hidden)]
    pub const ALL: [Self; 5] =
        [Self::Code, Self::Files, Self::Variables, Self::Children, Self::Services];

    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Files => "files",
            Self::Variables => "variables",
            Self::Children => "children",
            Self::Services => "services",
        }
    }

    /// The unit that a test depends on if this sense of it was not covered.
    #[doc(hidden)]
    pub fn unobserved(self) -> String {
        [ids::UNOBSERVED, self.as_str()].concat()
    }
}

/// One thing that a test did. A path is absolute, or from the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observation {
    /// It ran or used the unit with this id.
    Ran(String),
    /// It read a file, and had not written that content itself.
    Read(String),
    /// It asked whether a path exists.
    LookedFor(String),
    Listed(String),
    /// It listed a folder, and all the folders below.
    Walked(String),
    /// It read the variable of this name, or with `*` all of them.
    ReadVariable(String),
    /// It made, changed or removed a file.
    Wrote(String),
    /// It connected to a service that the run did not start.
    Connected,
    /// It did something that the tracer could not follow, which drops the claim on this sense.
    Escaped(Sense),
}

/// A test file that was loaded whole and without an error.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    pub file: String,
    /// The runner's filter on tests; empty if it left none of this file's out.
    pub filter: String,
    /// The tests that pass the filter, and the others.
    pub members: Vec<String>,
    pub filtered: Vec<String>,
    /// What loading it used.
    pub trace: Vec<u32>,
}

/// All that was observed in one run. Observations go by the numbers that [`Self::number`] gives.
#[derive(Clone, Debug, Default)]
pub struct Traces {
    /// The senses that were covered, but where an [`Observation::Escaped`] says otherwise.
    pub claims: BTreeSet<Sense>,
    /// What each test did.
    pub tests: BTreeMap<String, Vec<u32>>,
    /// Work that was done once for many tests: the unit that stands for it, and one thing it did.
    pub shared: FxHashSet<(u32, u32)>,
    pub collected: Vec<Collected>,
    /// Tests that exist, whether or not they ran.
    pub found: Vec<String>,
    /// Files that the runner has yet to write, such as its reports.
    pub late_outputs: Vec<String>,
    observations: Vec<Observation>,
    units: FxHashMap<String, u32>,
    others: FxHashMap<Observation, u32>,
}

impl Traces {
    pub fn claiming(senses: impl IntoIterator<Item = Sense>) -> Self {
        Self { claims: senses.into_iter().collect(), ..Self::default() }
    }

    /// Each observation, at the index of its number.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    pub fn number(&mut self, observation: Observation) -> u32 {
        if let Observation::Ran(id) = &observation {
            return self.unit(id);
        }
        *self.others.entry(observation).or_insert_with_key(|new| {
            self.observations.push(new.clone());
            self.observations.len() as u32 - 1
        })
    }

    /// The number of [`Observation::Ran`] for this id.
    pub fn unit(&mut self, id: &str) -> u32 {
        if let Some(&number) = self.units.get(id) {
            return number;
        }
        let number = self.observations.len() as u32;
        self.observations.push(Observation::Ran(id.to_owned()));
        self.units.insert(id.to_owned(), number);
        number
    }

    /// Adds to what a test did.
    pub fn add(&mut self, test: &str, observations: impl IntoIterator<Item = Observation>) {
        let numbers = Vec::from_iter(observations.into_iter().map(|seen| self.number(seen)));
        self.tests.entry(test.to_owned()).or_default().extend(numbers);
    }

    /// Credits observations to the unit `owner`.
    pub fn share(&mut self, owner: u32, observed: impl IntoIterator<Item = u32>) {
        let others = observed.into_iter().filter(|&number| number != owner);
        self.shared.extend(others.map(|number| (owner, number)));
    }
}
