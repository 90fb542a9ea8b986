//! Adds what only the process watcher saw.

use std::path::Path;

use testwake_model::{Observation, Sense};

use super::Tracer;
use super::places::Place;
use super::watched::RUNNER;

impl Tracer<'_> {
    /// Adds what was done in `scope`, whose traces have just been added.
    pub(super) fn add_watched(&mut self, scope: Option<&str>, units: &mut Vec<u32>) {
        let starts_programs = std::mem::take(&mut self.starts_programs);
        let Some((watched, scope)) = self.watched.zip(scope) else {
            let unseen = [Sense::Files, Sense::Services].into_iter();
            let unseen = unseen.chain(starts_programs.then_some(Sense::Children));
            units.extend(unseen.map(|sense| self.observe(Observation::Escaped(sense))));
            return;
        };
        let own = watched.get(scope);
        let mut observations = own.map_or(Vec::new(), |own| own.observations.clone());
        if !starts_programs {
            // The recorder follows Node's children by itself.
            observations.retain(|it| !matches!(it, Observation::Escaped(Sense::Children)));
            if scope == RUNNER {
                observations = self.set_served_aside(&observations);
            }
        }
        self.add_observed(&observations, units);
        if starts_programs {
            // A program may be using what another test file's code has left behind.
            let mut suppliers = own.into_iter().flat_map(|own| &own.suppliers);
            units.push(self.observe(match suppliers.any(|supplier| supplier != RUNNER) {
                true => Observation::Escaped(Sense::Children),
                false => Observation::ReadVariable("*".into()),
            }));
        }
    }

    /// Adds observations whose paths are absolute.
    pub(super) fn add_observed(&mut self, observations: &[Observation], units: &mut Vec<u32>) {
        units.extend(observations.iter().filter_map(|observation| match observation {
            Observation::Read(path) => self.path(Path::new(path), Observation::Read),
            Observation::LookedFor(path) => self.path(Path::new(path), Observation::LookedFor),
            Observation::Listed(path) => self.path(Path::new(path), Observation::Listed),
            Observation::Wrote(path) => self.write(Path::new(path)),
            other => Some(self.observe(other.clone())),
        }));
    }

    pub(super) fn write(&mut self, path: &Path) -> Option<u32> {
        match self.place(path) {
            Place::Plain(id) => Some(self.observe(Observation::Wrote(id.to_string()))),
            Place::Package(..) | Place::Cache => None,
        }
    }
}
