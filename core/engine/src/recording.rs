//! Stores what a run showed, and moves the passes that still hold forward to its snapshot.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashSet;
use testwake_ecosystem::GraphSource;
use testwake_graph::{Digest, Page};
use testwake_model::ids::{SESSION, path_of};
use testwake_model::{Result, Sense, Traces, differing};
use testwake_project::probes::{self, Environment};
use testwake_project::tree::{self, Stamp};
use testwake_project::{Project, paths};
use testwake_store::traces::{shared_page, trace_page};
use testwake_store::{Collection, Pass, TestRow};

use crate::built_base;
use crate::concealed::StoredIds;
use crate::evidence::Evidence;
use crate::inputs::{Inputs, Places};
use crate::outputs::Outputs;
use crate::policy::Policy;
use crate::snapshot::Snapshot;
use crate::staleness::{Passes, Staleness};
use crate::state::{Files, State};
use crate::view::View;

/// The heads that keep the pages of runs in progress from being swept.
const RUN_HEAD: &str = "run ";
const RUNS_PINNED: u32 = 32;

/// The number of a run that begins now.
pub fn run_number() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64
}

/// One run, from before its first test until its passes are stored.
pub struct Recorder {
    project: Project,
    /// The project as the run found it.
    state: State,
    started: SystemTime,
    /// The head that holds its pages. It goes when the run is recorded, or else as others follow.
    pin: String,
}

impl Recorder {
    /// Takes the state that the run's passes will stand on. The environment is the runner's, if that
    /// is not this process's.
    pub fn begin(
        project: &Project,
        source: &dyn GraphSource,
        environment: Option<Environment>,
        started: SystemTime,
    ) -> Result<Self> {
        let state = State::under(environment);
        let files = state.files(project, source)?;
        let scan = source.scan().map(|scan| scan.page);
        let graphs = files.layers.iter().copied().chain(files.definitions).chain(scan);
        let code = files.code.iter().flat_map(|code| [code.built.layer, code.built.fingerprints]);
        let children: Vec<Digest> = graphs.chain(code).chain([files.page.digest]).collect();
        let page = Page::encode(&children, children.clone());
        let pin = format!("{RUN_HEAD}{} {}", run_number(), std::process::id());
        project.store()?.write(|writer| {
            writer.put([&files.page, &page])?;
            writer.set_head(&pin, page.digest)?;
            writer.drop_heads(RUN_HEAD, RUNS_PINNED)
        })?;
        Ok(Self { project: project.clone(), state, started, pin })
    }

    pub fn view<'a>(&'a self, source: &'a dyn GraphSource, policy: &'a Policy) -> Result<View<'a>> {
        View::new(&self.project, source, policy, &self.state)
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// Stores a pass for each of `passed`, with its trace if `traces` has one. The passes count once
    /// the run is settled.
    pub fn record(
        &mut self,
        source: &dyn GraphSource,
        policy: &Policy,
        traces: &Traces,
        passed: &[&str],
    ) -> Result<()> {
        let project = self.project.clone();
        let mut places = Places::new(project.root(), paths::temporary_folders(), self.started);
        let tree = self.state.files(&project, source)?.tree.iter();
        places.folders =
            tree.flat_map(|file| paths::folders_of(&file.path)).map(str::to_owned).collect();
        // A build system's graph has all the code that a test can run.
        let covered = if source.build().is_some() { &[Sense::Code][..] } else { &[] };
        let inputs = Inputs::new(traces, covered, &places);
        let (files, prober) =
            (self.state.files(&project, source)?, &self.state.surroundings(&project)?.prober);
        // What the run wrote is an input as the run left it.
        prober.forget(|id| inputs.outputs.contains(path_of(id)));
        let was_in_tree = |path: &str| files.contains(path);
        let outputs = Outputs::store(
            &project,
            &prober.concealer,
            &inputs.outputs,
            &inputs.late_outputs,
            was_in_tree,
        )?;
        self.state.set_outputs(outputs);

        if !passed.is_empty() || !traces.collected.is_empty() || !traces.found.is_empty() {
            project.retrying(|| self.add_evidence(source, traces, &inputs, passed))?;
        }
        project.retrying(|| move_forward(&project, source, policy, &self.state))?;
        tracing::debug!(passes = passed.len(), outputs = inputs.outputs.len(), "recorded a run");
        Ok(project.store()?.write(|writer| writer.drop_heads(&self.pin, 0))?)
    }

    fn add_evidence(
        &self,
        source: &dyn GraphSource,
        traces: &Traces,
        inputs: &Inputs,
        passed: &[&str],
    ) -> Result<()> {
        let (project, state) = (&self.project, &self.state);
        let (store, platform) = (project.store()?, project.key(&source.platform()));
        let files = state.files(project, source)?;
        let is_probe = |id: &&String| {
            probes::is_probe(id)
                || source.is_probe(id)
                || inputs.files.contains(*id) && !files.contains(id)
        };
        let probed: BTreeSet<String> = inputs.ids.iter().filter(is_probe).cloned().collect();
        let stored = StoredIds {
            source,
            files,
            prober: &state.surroundings(project)?.prober,
            probed: &probed,
        };
        let mut snapshot =
            state.snapshot(project, source, probed.iter().map(|id| stored.of(id)).collect())?;
        let uncertain = self.changed_meanwhile(source, files, inputs, &probed)?;
        snapshot.uncertain_files = uncertain.iter().map(|path| stored.of(path)).collect();
        let Some(snapshot) = as_built(source, snapshot) else { return Ok(()) };
        let removed = removed_tests(store.tests(&platform)?, traces);

        Ok(store.write(|writer| {
            let intern = |id: &String| writer.intern(&stored.of(id));
            let numbers: Vec<u32> = inputs.ids.iter().map(intern).collect::<Result<_, _>>()?;
            let number = |unit: &u32| numbers[*unit as usize];
            let edges = inputs.shared.iter().map(|(from, to)| (number(from), number(to)));
            let shared = shared_page(&edges.collect());
            writer.put([&files.page, &snapshot, &shared])?;
            if files.code.is_some() {
                built_base::keep(project, writer, &snapshot)?;
            }
            let pass = |mut units: Vec<u32>, is_observed: bool| {
                // Only a pass that nothing observed has an empty trace.
                if is_observed && units.is_empty() {
                    units.push(writer.intern(SESSION)?);
                }
                let trace = trace_page(units);
                let pass =
                    Pass { snapshot: snapshot.digest, trace: trace.digest, shared: shared.digest };
                writer.put([&trace]).map(|()| pass)
            };
            removed.iter().try_for_each(|test| writer.drop_test(&platform, test))?;
            let members = traces.collected.iter().flat_map(|collected| &collected.members);
            traces
                .found
                .iter()
                .chain(members)
                .try_for_each(|test| writer.add_test(&platform, test))?;
            for (collected, units) in traces.collected.iter().zip(&inputs.collections) {
                let members = Page::encode(&collected.members, Vec::new());
                writer.put([&members])?;
                let collection = Collection {
                    file: collected.file.clone(),
                    filter: collected.filter.clone(),
                    pass: pass(units.iter().map(number).collect(), true)?,
                    members: members.digest,
                };
                writer.set_collection(&platform, &collection)?;
            }
            for &test in passed {
                let units = inputs.tests.get(test);
                let pass =
                    pass(units.into_iter().flatten().map(number).collect(), units.is_some())?;
                writer.add_test(&platform, test)?;
                writer.add_pass(&platform, test, pass)?;
            }
            Ok(())
        })?)
    }

    /// The inputs that changed while the tests ran, so that nobody knows which text they saw.
    fn changed_meanwhile(
        &self,
        source: &dyn GraphSource,
        start: &Files,
        inputs: &Inputs,
        probed: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let project = &self.project;
        let end = Files::new(project, source, tree::read(project)?)?;
        let is_written =
            |path: &str| inputs.outputs.contains(path) || inputs.late_outputs.contains(path);
        let is_source = |path: &str| -> Result<bool> {
            let mut is_declared = false;
            for &root in &start.layers {
                is_declared |= !project.layer(root)?.ids_of_path(path)?.is_empty();
            }
            Ok(is_declared || source.is_source(path))
        };
        let is_input = |path: &str| source.scan().is_some() || inputs.files.contains(path);
        let mut changed = BTreeSet::new();
        for (old, new) in differing(&start.tree, &end.tree, |file| &file.path) {
            let Some(path) = old.or(new).map(|file| &file.path) else { continue };
            let is_uncertain = match old.zip(new).filter(|(old, new)| old.content == new.content) {
                // A file that was written back as it was may have differed in between. Data that the
                // run itself wrote again is no worry, but a source may have been loaded meanwhile.
                Some((old, new)) => {
                    old.stamp != new.stamp
                        && (is_source(path)? || !is_written(path) && is_input(path))
                }
                None => true,
            };
            if is_uncertain {
                changed.insert(path.clone());
            }
        }
        let was_touched = |path: &&String| {
            let found = project.on_disk(path).filter(|found| found.is_file());
            !is_written(path)
                && found.is_some_and(|found| Stamp::of(&found).changed_since(self.started))
        };
        changed.extend(probed.iter().filter(was_touched).cloned());
        Ok(changed)
    }
}

/// The page of a snapshot, with what the build tree lags behind in. `None` if it is so stale that no
/// pass can stand on it.
pub(crate) fn as_built(source: &dyn GraphSource, mut snapshot: Snapshot) -> Option<Page> {
    if let Some(lag) = source.build().map(|build| &build.lag) {
        if lag.fallbacks.iter().any(|fallback| fallback.runs_everything()) {
            return None;
        }
        snapshot.uncertain_units = lag.changed.clone();
    }
    Some(snapshot.page())
}

/// The recorded tests that their files no longer give.
fn removed_tests(recorded: Vec<TestRow>, traces: &Traces) -> Vec<String> {
    let files: FxHashSet<&str> = traces.collected.iter().map(|it| it.file.as_str()).collect();
    let members: FxHashSet<&String> = traces.collected.iter().flat_map(|it| &it.members).collect();
    let filtered: FxHashSet<&String> =
        traces.collected.iter().flat_map(|it| &it.filtered).collect();
    // A test that the filter leaves out is worth a row only once it has run.
    let stays = |test: &TestRow| {
        members.contains(&test.id)
            || filtered.contains(&test.id) && test.history.mean_duration.is_some()
    };
    let gone =
        recorded.into_iter().filter(|test| files.contains(path_of(&test.id)) && !stays(test));
    gone.map(|test| test.id).collect()
}

/// Moves each pass that holds to a snapshot of `state`, so that there is usually one snapshot to
/// compare. It judges by the evidence as it now is, so an edge found only now still makes its test due.
pub(crate) fn move_forward(
    project: &Project,
    source: &dyn GraphSource,
    policy: &Policy,
    state: &State,
) -> Result<()> {
    if source.build().is_some_and(|build| !build.lag.fallbacks.is_empty()) {
        return Ok(());
    }
    let (store, files) = (project.store()?, state.files(project, source)?);
    let platform = project.key(&source.platform());
    if let [only] = store.snapshots(&platform)?[..]
        && project.imported_layer()?.is_none()
    {
        let only = Snapshot::load(project, &platform, only)?;
        if (only.files, &only.layers, only.definitions, only.code)
            == (files.page.digest, &files.layers, files.definitions, files.code.map(|it| it.built))
        {
            return Ok(());
        }
    }
    let view = View::new(project, source, policy, state)?;
    let view = view.by_code()?.unwrap_or(view);
    let found = Staleness::find(&view, Passes::LatestOrEarlier)?;
    view.all_evidence()?.into_iter().try_for_each(|evidence| move_passes(&view, evidence, &found))
}

fn move_passes(view: &View<'_>, evidence: &Evidence, found: &Staleness<'_>) -> Result<()> {
    let (project, platform, stale) = (view.project, &evidence.platform, found.stale_tests());
    let revived = evidence.tests.iter().filter_map(|test| found.revived.get(test.id.as_str()));
    let snapshots: BTreeSet<Digest> =
        evidence.latest().chain(revived.copied()).map(|pass| pass.snapshot).collect();
    let mut probed = BTreeSet::new();
    for digest in snapshots {
        for (id, _) in Snapshot::load(project, platform, digest)?.probes {
            // The graph lacks the trace of an earlier pass.
            if !found.revived.is_empty() || view.graph.find(&id)?.is_some() {
                probed.insert(id);
            }
        }
    }
    let (files, snapshot) =
        (view.files()?, view.state.snapshot(project, view.source, probed)?.page());
    let moved = |pass: Pass| Pass { snapshot: snapshot.digest, ..pass };
    let is_fresh = |index: usize| !found.stale_collections.contains(&index);
    let collections = || evidence.collections.iter().enumerate();
    let fresh_files: FxHashSet<&String> =
        collections().filter(|(index, _)| is_fresh(*index)).map(|(_, it)| &it.file).collect();
    Ok(project.store()?.write(|writer| {
        writer.put([&files.page, &snapshot])?;
        if files.code.is_some() {
            built_base::keep(project, writer, &snapshot)?;
        }
        for test in &evidence.tests {
            let (id, Some(pass)) = (test.id.as_str(), test.pass) else { continue };
            match found.revived.get(id) {
                Some(&earlier) => writer.add_pass(platform, id, moved(earlier))?,
                None if stale.contains(id) || pass == moved(pass) => {}
                None => writer.move_pass(platform, id, pass, snapshot.digest)?,
            }
        }
        for (index, collection) in collections() {
            if is_fresh(index) {
                writer.set_collection(
                    platform,
                    &Collection { pass: moved(collection.pass), ..collection.clone() },
                )?;
            } else if fresh_files.contains(&collection.file) {
                writer.drop_collection(platform, &collection.file, &collection.filter)?;
            }
        }
        for collection in &evidence.gone_collections {
            writer.drop_collection(platform, &collection.file, &collection.filter)?;
        }
        evidence.gone.iter().try_for_each(|id| writer.drop_test(platform, id))
    })?)
}
