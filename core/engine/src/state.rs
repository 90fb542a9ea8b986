//! The project at one moment, and how that differs from a snapshot.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use testwake_ecosystem::GraphSource;
use testwake_ecosystem::describing::Code;
use testwake_graph::{Digest, Page};
use testwake_model::{ChangedFile, Error, Result, changed_symbols, differing, ids};
use testwake_project::probes::{Environment, Prober, Salt};
use testwake_project::tree::{self, Stamp, TreeFile};
use testwake_project::{Project, Setting};

use crate::outputs::Outputs;
use crate::snapshot::{FileEntry, Snapshot};

pub use testwake_project::REPORT_FOLDER;

const SALT: Setting = Setting::of_project("salt");

/// Whether the build or the gate writes this path, so that it is never a change.
pub(crate) fn is_generated(source: &dyn GraphSource, path: &str) -> bool {
    path.strip_prefix(REPORT_FOLDER).is_some_and(|rest| rest.starts_with('/'))
        || source.build().is_some_and(|build| build.is_output(path))
}

/// Every file that a snapshot holds, sorted by path, and the declared graphs.
pub(crate) struct Files {
    pub tree: Vec<TreeFile>,
    pub entries: Vec<FileEntry>,
    pub page: Page,
    pub layers: Vec<Digest>,
    pub definitions: Option<Digest>,
    pub code: Option<Code>,
}

impl Files {
    /// `tree` is the project's, as the scan saw it if there is one.
    pub fn new(
        project: &Project,
        source: &dyn GraphSource,
        mut tree: Vec<TreeFile>,
    ) -> Result<Self> {
        tree.retain(|file| !is_generated(source, &file.path));
        let built = source.build().map(|build| build.layer.clone());
        let layers: Vec<_> = project.imported_layer()?.into_iter().chain(built).collect();
        // A declared graph may name files that git ignores, or that lie outside the project.
        let mut others = BTreeSet::new();
        for layer in &layers {
            let paths = layer.ids_with_prefix("")?.into_iter().map(ids::path_of);
            others.extend(paths.filter(|path| tree::find(&tree, path).is_none()));
        }
        for path in others.into_iter().filter(|path| !is_generated(source, path)) {
            if let Some(metadata) = project.on_disk(path).filter(|found| found.is_file()) {
                let location = project.root().join(path);
                tree.push(TreeFile::read(&location, path.to_owned(), Stamp::of(&metadata)));
            }
        }
        tree.sort_by(|a, b| a.path.cmp(&b.path));

        let mut sources = source.scan().into_iter().flat_map(|scan| &scan.files).peekable();
        let entry = |file: &TreeFile| {
            while sources.next_if(|source| source.path < file.path).is_some() {}
            FileEntry {
                path: file.path.clone(),
                content: file.content,
                executable: file.stamp.executable,
                units: sources
                    .next_if(|source| source.path == file.path)
                    .map(|source| source.units),
            }
        };
        let entries: Vec<FileEntry> = tree.iter().map(entry).collect();
        let page = Page::encode(&entries, entries.iter().filter_map(|entry| entry.units).collect());
        let layers = layers.iter().map(|layer| layer.digest()).collect();
        let definitions = source.build().map(|build| build.graph.definitions);
        Ok(Self { tree, entries, page, layers, definitions, code: source.code(project)? })
    }

    pub fn contains(&self, path: &str) -> bool {
        tree::find(&self.tree, path).is_some()
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.tree.get(self.tree.partition_point(|file| file.path < prefix));
        first.is_some_and(|file| file.path.starts_with(&prefix))
    }

    /// The build's definitions that differ from a snapshot's.
    pub fn changed_definitions(&self, project: &Project, old: &Snapshot) -> Result<Vec<String>> {
        if old.definitions == self.definitions {
            return Ok(Vec::new());
        }
        let (before, after) = (project.units(old.definitions)?, project.units(self.definitions)?);
        Ok(changed_symbols(&before, &after).map(str::to_owned).collect())
    }

    /// The entries of a snapshot, unless they are the same as these.
    pub fn others_of(&self, project: &Project, old: &Snapshot) -> Result<Option<Vec<FileEntry>>> {
        (old.files != self.page.digest).then(|| old.entries(project)).transpose()
    }
}

/// What lies outside the tree.
pub(crate) struct Surroundings {
    pub prober: Prober,
    pub outputs: Outputs,
}

/// Each part is read when it is first needed, and then stays as it is. A selection from a list of
/// files in an imported graph needs none.
#[derive(Default)]
pub struct State {
    /// The runner's variables; this process's if absent.
    environment: Option<Environment>,
    files: OnceLock<Files>,
    surroundings: OnceLock<Surroundings>,
}

/// What differs between two states of the project.
#[derive(Clone, Debug, Default)]
pub(crate) struct Difference {
    pub files: Vec<ChangedFile>,
    /// Symbols of sources, definitions of the build, and probes.
    pub units: Vec<String>,
}

impl Difference {
    fn add_symbols(&mut self, path: &str, old: &[(String, u64)], new: &[(String, u64)]) {
        self.units.extend(changed_symbols(old, new).map(|symbol| ids::unit(path, symbol)));
    }

    /// Counts a file and all of its units as changed.
    pub fn add_whole(
        &mut self,
        project: &Project,
        source: &dyn GraphSource,
        path: &str,
    ) -> Result<()> {
        let analysed = source.scan().and_then(|scan| scan.file(path));
        self.add_symbols(path, &[], &project.units(analysed.map(|file| file.units))?);
        let path = path.to_owned();
        self.files.push(ChangedFile { path, came_or_went: true, is_analysed: analysed.is_some() });
        Ok(())
    }
}

impl State {
    pub(crate) fn under(environment: Option<Environment>) -> Self {
        Self { environment, ..Self::default() }
    }

    pub(crate) fn files(&self, project: &Project, source: &dyn GraphSource) -> Result<&Files> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let tree =
            source.scan().map_or_else(|| tree::read(project), |scan| Ok(scan.tree.clone()))?;
        let files = Files::new(project, source, tree)?;
        Ok(self.files.get_or_init(|| files))
    }

    pub(crate) fn surroundings(&self, project: &Project) -> Result<&Surroundings> {
        if let Some(surroundings) = self.surroundings.get() {
            return Ok(surroundings);
        }
        let environment = self.environment.clone().unwrap_or_else(|| project.environment());
        let mut prober = Prober::new(project.root(), environment);
        let outputs = Outputs::load(project, &prober.concealer)?;
        prober.unlisted = outputs.paths().cloned().collect();
        Ok(self.surroundings.get_or_init(|| Surroundings { prober, outputs }))
    }

    /// Takes the outputs as a run has left them.
    pub(crate) fn set_outputs(&mut self, outputs: Outputs) {
        if let Some(surroundings) = self.surroundings.get_mut() {
            surroundings.prober.unlisted = outputs.paths().cloned().collect();
            surroundings.outputs = outputs;
        }
    }

    /// A snapshot of this state, with these probes and those that the scan foresees.
    pub(crate) fn snapshot(
        &self,
        project: &Project,
        source: &dyn GraphSource,
        mut probed: BTreeSet<String>,
    ) -> Result<Snapshot> {
        let files = self.files(project, source)?;
        let packages = source.scan().into_iter().flat_map(|scan| &scan.packages);
        probed.extend(packages.map(|name| [ids::PACKAGE, name].concat()));
        let mut snapshot = Snapshot {
            files: files.page.digest,
            layers: files.layers.clone(),
            definitions: files.definitions,
            code: files.code.map(|code| code.built),
            ..Snapshot::default()
        };
        if !probed.is_empty() {
            let (prober, salt) = (&self.surroundings(project)?.prober, salt(project)?);
            let with_hash = |id: String| {
                let hash = prober.hash(&id, salt, source);
                (id, hash)
            };
            (snapshot.salt, snapshot.probes) = (salt, probed.into_iter().map(with_hash).collect());
        }
        Ok(snapshot)
    }

    pub(crate) fn difference(
        &self,
        project: &Project,
        source: &dyn GraphSource,
        old: &Snapshot,
    ) -> Result<Difference> {
        let (today, mut difference) = (self.files(project, source)?, Difference::default());
        let entries = today.others_of(project, old)?;
        let pairs =
            entries.iter().flat_map(|old| differing(old, &today.entries, |entry| &entry.path));
        for (before, after) in pairs {
            let Some(FileEntry { path, units, .. }) = before.or(after) else { continue };
            let [old_units, new_units] = [before, after].map(|entry| entry?.units);
            // A source's units can change with another file, as when an import resolves anew.
            if old_units != new_units {
                difference.add_symbols(
                    path,
                    &project.units(old_units)?,
                    &project.units(new_units)?,
                );
            }
            if before.zip(after).is_some_and(|(old, new)| old.executable != new.executable) {
                difference.add_whole(project, source, path)?;
            }
            if before.map(|entry| entry.content) != after.map(|entry| entry.content) {
                difference.files.push(ChangedFile {
                    path: path.clone(),
                    came_or_went: before.is_none() || after.is_none(),
                    is_analysed: units.is_some() || source.is_probed(path),
                });
            }
        }
        let is_edited = |path: &&String| difference.files.iter().any(|file| file.path == **path);
        let broken: Vec<&String> = source.broken_sources().iter().filter(is_edited).collect();
        for path in old.uncertain_files.iter().chain(broken) {
            difference.add_whole(project, source, path)?;
        }
        difference.units.extend(today.changed_definitions(project, old)?);
        difference.units.extend(old.uncertain_units.iter().cloned());
        for (id, hash) in &old.probes {
            if self.surroundings(project)?.prober.hash(id, old.salt, source) != *hash {
                difference.units.push(id.clone());
            }
        }
        Ok(difference)
    }
}

fn salt(project: &Project) -> Result<Salt> {
    if let Some(salt) = project.setting(SALT)? {
        return Ok(salt);
    }
    let mut salt = Salt::default();
    getrandom::fill(&mut salt)
        .map_err(|error| Error::Store(format!("no random numbers: {error}")))?;
    project.set(SALT, &salt).map(|()| salt)
}
