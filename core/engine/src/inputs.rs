//! The one place where observations become inputs and outputs, whichever tracer made them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_model::ids::{ALL_VARIABLES, ANY_FILE, ENVIRONMENT, EXISTS, LISTING, NAMES_BELOW};
use testwake_model::{Observation, Sense, Traces};
use testwake_project::tree::Stamp;
use testwake_project::{STATE_FOLDER, paths};

const KERNEL: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];

/// File times come from a clock that lags by up to a tick of the kernel.
const CLOCK_LAG: Duration = Duration::from_millis(50);

/// Says which paths a later run could find changed.
pub struct Places {
    root: PathBuf,
    temporary: Vec<PathBuf>,
    /// A project may itself lie in a temporary folder, with all that belongs to it.
    neighbourhood: Option<PathBuf>,
    started: SystemTime,
    /// The folders that hold the project's files.
    pub folders: FxHashSet<String>,
}

impl Places {
    pub fn new(root: &Path, temporary: Vec<PathBuf>, started: SystemTime) -> Self {
        let around = paths::repository_top(root).filter(|top| *top != root).or(root.parent());
        let is_private =
            |folder: &&Path| !temporary.iter().any(|shared| shared.starts_with(folder));
        let neighbourhood = around.filter(is_private).map(Path::to_owned);
        Self {
            root: root.to_owned(),
            temporary,
            neighbourhood,
            started,
            folders: FxHashSet::default(),
        }
    }

    /// The id of a path, unless it is the kernel's, ours, or something that the run made for itself.
    pub fn id(&self, path: &str) -> Option<String> {
        let mut full = paths::tidy(&self.root.join(path));
        if !full.starts_with(&self.root) {
            let real = paths::through_links(&full).filter(|real| real.starts_with(&self.root));
            full = real.unwrap_or(full);
        }
        if let Ok(inner) = full.strip_prefix(&self.root) {
            let is_ours = inner.iter().any(|name| name == STATE_FOLDER);
            return (!is_ours).then(|| paths::relative(&self.root, &full));
        }
        // What lies in the folders above the project differs from run to run.
        if KERNEL.iter().any(|kernel| full.starts_with(kernel)) || self.root.starts_with(&full) {
            return None;
        }
        let is_near = self.neighbourhood.as_ref().is_some_and(|near| full.starts_with(near));
        if !is_near && self.temporary.iter().any(|folder| full.starts_with(folder)) {
            let metadata = full.metadata().ok().filter(|found| found.is_file())?;
            if Stamp::of(&metadata).changed_since(self.started - CLOCK_LAG) {
                return None;
            }
        }
        Some(paths::portable(&self.root, &full))
    }
}

/// A run's traces, in units. Units go by their index in `ids`.
#[derive(Default)]
pub struct Inputs {
    pub ids: Vec<String>,
    /// The ids of the files that were read.
    pub files: BTreeSet<String>,
    pub tests: BTreeMap<String, Vec<u32>>,
    /// One for each of [`Traces::collected`].
    pub collections: Vec<Vec<u32>>,
    pub shared: FxHashSet<(u32, u32)>,
    pub outputs: BTreeSet<String>,
    pub late_outputs: BTreeSet<String>,
    numbers: FxHashMap<String, u32>,
}

/// What one observation comes to.
#[derive(Clone, Default)]
struct Meaning {
    unit: Option<u32>,
    /// The id of the path, for an observation that looked for it, and for one that wrote it.
    looked_for: Option<String>,
    wrote: Option<String>,
}

/// What a test depends on if a sense of it is not covered. For files and services that is any file
/// which nothing else is known to use, and `changes` sees to that.
fn broad_edges(sense: Sense) -> &'static [&'static str] {
    match sense {
        Sense::Files | Sense::Services => &[],
        Sense::Code => &[ANY_FILE],
        Sense::Variables => &[ALL_VARIABLES],
        _ => &[ANY_FILE, ALL_VARIABLES],
    }
}

impl Inputs {
    /// `covered` are the senses that the static graph answers for by itself.
    pub fn new(traces: &Traces, covered: &[Sense], places: &Places) -> Self {
        let mut this = Self::default();
        let meanings: Vec<Meaning> = traces
            .observations()
            .iter()
            .map(|observation| this.meaning(observation, places))
            .collect();
        // With no trace to hold them, broad edges would only put needless probes in the snapshot.
        let has_traces = !traces.tests.is_empty() || !traces.collected.is_empty();
        let is_unclaimed = |sense: &Sense| {
            has_traces && !traces.claims.contains(sense) && !covered.contains(sense)
        };
        let unclaimed: Vec<u32> = Sense::ALL
            .into_iter()
            .filter(is_unclaimed)
            .map(|sense| this.unobserved(sense))
            .collect();

        for (test, observed) in &traces.tests {
            let units = [this.units(&meanings, observed), unclaimed.clone()].concat();
            this.tests.insert(test.clone(), units);
        }
        for collected in &traces.collected {
            let units = [this.units(&meanings, &collected.trace), unclaimed.clone()].concat();
            this.collections.push(units);
        }
        let mut by_owner: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for &(owner, observed) in &traces.shared {
            by_owner.entry(owner).or_default().push(observed);
        }
        for (owner, observed) in by_owner {
            let Some(owner) = meanings[owner as usize].unit else { continue };
            let units = this.units(&meanings, &observed).into_iter().filter(|&unit| unit != owner);
            this.shared.extend(units.map(|unit| (owner, unit)));
        }
        this.late_outputs = traces.late_outputs.iter().filter_map(|path| places.id(path)).collect();
        this
    }

    fn number(&mut self, id: &str) -> u32 {
        if let Some(&number) = self.numbers.get(id) {
            return number;
        }
        self.numbers.insert(id.to_owned(), self.ids.len() as u32);
        self.ids.push(id.to_owned());
        self.ids.len() as u32 - 1
    }

    fn file(&mut self, id: String) -> u32 {
        let number = self.number(&id);
        self.files.insert(id);
        number
    }

    fn unobserved(&mut self, sense: Sense) -> u32 {
        let unit = self.number(&sense.unobserved());
        for broad in broad_edges(sense) {
            let broad = self.number(broad);
            self.shared.insert((unit, broad));
        }
        unit
    }

    fn meaning(&mut self, observation: &Observation, places: &Places) -> Meaning {
        let mut meaning = Meaning::default();
        meaning.unit = match observation {
            Observation::Ran(id) => Some(self.number(id)),
            Observation::Read(path) => places.id(path).map(|id| self.file(id)),
            Observation::LookedFor(path) => {
                meaning.looked_for = places.id(path);
                meaning.looked_for.as_ref().map(|id| self.number(&[id, EXISTS].concat()))
            }
            Observation::Listed(path) => places.id(path).map(|id| self.number(&(id + LISTING))),
            Observation::Walked(path) => places.id(path).map(|id| self.number(&(id + NAMES_BELOW))),
            Observation::ReadVariable(name) => Some(self.number(&[ENVIRONMENT, name].concat())),
            Observation::Wrote(path) => {
                meaning.wrote = places.id(path);
                self.outputs.extend(meaning.wrote.clone());
                // Writing takes a folder to write into.
                let folder = meaning.wrote.as_deref().map(paths::folder_of);
                let folder =
                    folder.filter(|folder| *folder != "." && places.folders.contains(*folder));
                folder.map(|folder| self.number(&[folder, EXISTS].concat()))
            }
            // A service may depend on files that the test never opens, such as a schema.
            Observation::Connected => Some(self.unobserved(Sense::Services)),
            Observation::Escaped(sense) => Some(self.unobserved(*sense)),
        };
        meaning
    }

    /// The units of one test, or of one piece of shared work.
    fn units(&mut self, meanings: &[Meaning], observed: &[u32]) -> Vec<u32> {
        let meanings = || observed.iter().map(|&number| &meanings[number as usize]);
        let mut units: Vec<u32> = meanings().filter_map(|meaning| meaning.unit).collect();
        // A test that writes a file where it finds none, as with a snapshot, reads it next time.
        let written: FxHashSet<&String> =
            meanings().filter_map(|meaning| meaning.wrote.as_ref()).collect();
        if !written.is_empty() {
            let looked_for = meanings().filter_map(|meaning| meaning.looked_for.as_ref());
            units.extend(
                looked_for.filter(|id| written.contains(id)).map(|id| self.file(id.clone())),
            );
        }
        units
    }
}

#[cfg(all(test, unix))]
mod tests {
    use Observation::*;

    use super::*;

    /// The inputs, with what each leads to, and the outputs of a test in `<top>/work/shop`. The
    /// temporary folder is `<top>/tmp`, and has one file that is older than the run.
    fn judged(claims: &[Sense], observations: &[Observation]) -> (String, String) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for made in ["work/shop", "tmp"] {
            std::fs::create_dir_all(top.join(made)).unwrap();
        }
        std::fs::write(top.join("tmp/old"), "").unwrap();
        std::os::unix::fs::symlink(top.join("work/shop"), top.join("link")).unwrap();
        let started = SystemTime::now() + CLOCK_LAG * 2;
        let mut places = Places::new(&top.join("work/shop"), vec![top.join("tmp")], started);
        places.folders.insert("data".into());

        let mut traces = Traces::claiming(claims.iter().copied());
        let observed = observations.iter().map(|it| traces.number(it.clone())).collect();
        traces.tests.insert("test".into(), observed);
        let inputs = Inputs::new(&traces, &[], &places);
        let direct = &inputs.tests["test"];
        let further =
            inputs.shared.iter().filter(|edge| direct.contains(&edge.0)).map(|edge| &edge.1);
        let ids: BTreeSet<&str> =
            direct.iter().chain(further).map(|&unit| inputs.ids[unit as usize].as_str()).collect();
        (Vec::from_iter(ids).join(", "), Vec::from_iter(inputs.outputs).join(", "))
    }

    #[test]
    fn each_observation_becomes_an_input_an_output_or_nothing() {
        let of = str::to_owned;
        for (observations, inputs, outputs) in [
            (vec![Ran(of("a.py::f"))], "a.py::f", ""),
            (vec![Read(of("./data/../a.txt"))], "a.txt", ""),
            (vec![Read(of("../../link/a.txt"))], "a.txt", ""),
            (vec![Read(of("../beside.txt"))], "../beside.txt", ""),
            (vec![Read(of("/etc/hosts"))], "/etc/hosts", ""),
            (vec![Read(of("/proc/self/maps")), Read(of(".testwake/store.sqlite"))], "", ""),
            (vec![Read(of("../../tmp/old"))], "../../tmp/old", ""),
            (
                vec![
                    Read(of("../../tmp/gone")),
                    Listed(of("../../tmp")),
                    Wrote(of("../../tmp/new")),
                ],
                "",
                "",
            ),
            (vec![LookedFor(of("a.txt"))], "a.txt::<exists>", ""),
            (vec![Listed(of(".")), Walked(of("data"))], ".::<listing>, data::<names below>", ""),
            (vec![Listed(of("..")), LookedFor(of("/"))], "", ""),
            (vec![ReadVariable(of("TZ"))], "<env>::TZ", ""),
            (vec![Wrote(of("out.txt"))], "", "out.txt"),
            (vec![Wrote(of("data/a")), Wrote(of("made/a"))], "data::<exists>", "data/a, made/a"),
            (
                vec![LookedFor(of("golden")), Wrote(of("golden"))],
                "golden, golden::<exists>",
                "golden",
            ),
            (vec![Connected], "<unobserved>::services", ""),
            (vec![Escaped(Sense::Children)], "<any file>, <env>::*, <unobserved>::children", ""),
        ] {
            assert_eq!(
                judged(&Sense::ALL, &observations),
                (of(inputs), of(outputs)),
                "{observations:?}"
            );
        }
    }

    #[test]
    fn each_sense_that_is_not_claimed_gets_its_broad_edge() {
        for (sense, inputs) in [
            (Sense::Code, "<any file>, <unobserved>::code"),
            (Sense::Files, "<unobserved>::files"),
            (Sense::Variables, "<env>::*, <unobserved>::variables"),
            (Sense::Children, "<any file>, <env>::*, <unobserved>::children"),
            (Sense::Services, "<unobserved>::services"),
        ] {
            let claims: Vec<Sense> =
                Sense::ALL.into_iter().filter(|&other| other != sense).collect();
            assert_eq!(judged(&claims, &[]).0, inputs);
        }
    }
}
