//! A suite's units, fingerprints and static edges, as they are now.

use rustc_hash::FxHashSet;
use testwake_graph::Digest;
use testwake_model::{ChangedFile, Result, Widening};
use testwake_project::Project;
use testwake_project::probes::OwnProbes;

use crate::describing::{Build, Change, Code, Describer};
use crate::scanning::{Scan, Texts};
use crate::setup::Setup;

/// The key of the evidence of tests that a build system or a graph file declares.
pub fn declared_platform() -> String {
    format!("declared {} {}", std::env::consts::OS, std::env::consts::ARCH)
}

/// What runs have told of a suite's tests.
pub struct Recorded<'a> {
    /// The tests whose files still exist, sorted.
    pub tests: &'a [&'a str],
    pub collected: &'a [CollectedFile],
}

/// A test file as it was when the runner last loaded it.
pub struct CollectedFile {
    pub path: String,
    /// The hash of its bytes, and the page of its symbols.
    pub content: Option<Digest>,
    pub units: Option<Digest>,
}

/// How the tests that exist differ from those that were recorded.
#[derive(Default)]
pub struct Discovered {
    pub gone: FxHashSet<String>,
    pub new: Vec<NewTest>,
}

pub struct NewTest {
    pub id: String,
    /// Whether the runner may expand it into several tests.
    pub may_have_parameters: bool,
}

/// Where a package is found outside the project.
pub struct PackagePlace {
    pub path: std::path::PathBuf,
    /// The variable whose folders are searched before that one.
    pub search_variable: &'static str,
}

/// A graph comes from a scan of the sources, from a build system, or from both.
///
/// A scan splits files into symbols, and says nothing of what a test uses: that takes a trace. A
/// build system declares its tests and all their edges, so they need none.
pub trait GraphSource: OwnProbes {
    /// The key of the evidence. A pass under one key says nothing of another.
    fn platform(&self) -> String {
        declared_platform()
    }

    fn scan(&self) -> Option<&Scan> {
        None
    }

    fn build(&self) -> Option<&Build> {
        None
    }

    /// What the build's programs came out as, if it is up to date and they can be read.
    fn code(&self, _project: &Project) -> Result<Option<Code>> {
        Ok(None)
    }

    /// Finds tests in the scanned sources, for as long as the runner has not seen them.
    fn discover(&self, _recorded: &Recorded<'_>) -> Result<Discovered> {
        Ok(Discovered::default())
    }

    /// Whether the scan splits a file of this name into symbols.
    fn is_source(&self, _path: &str) -> bool {
        false
    }

    /// Where the package that an id names may be, if the id does not say so itself.
    fn places_of(&self, _id: &str) -> Vec<PackagePlace> {
        Vec::new()
    }

    /// Whether probes say all that an edit of this file does.
    fn is_probed(&self, _path: &str) -> bool {
        false
    }

    /// The sources that parse, and that the runner's interpreter cannot compile all the same.
    fn broken_sources(&self) -> &[String] {
        &[]
    }

    /// Whether a symbol is bookkeeping, which a list of changes for people can leave out.
    fn is_derived(&self, _symbol: &str) -> bool {
        false
    }

    /// Whether a caller who types the symbol `typed` means `symbol`, among others.
    fn is_named_by(&self, symbol: &str, typed: &str) -> bool {
        symbol == typed
    }

    /// The unit through which a changed file configures tests, if it is such a file.
    fn configured_by(&self, _file: &ChangedFile) -> Option<String> {
        None
    }

    /// A unit that stands for which files of some kind there are, and that `path` is of.
    fn list_with(&self, _path: &str) -> Option<String> {
        None
    }

    /// The units that differ between two git revisions, given each one's text of the changed files.
    fn changed_between(&self, _old: &Texts<'_>, _new: &Texts<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What a change does that today's build graph cannot show, such as taking an edge away.
    fn consequences(&self, _change: &Change<'_>) -> Result<Widening> {
        Ok(Widening::default())
    }

    /// Whether the build might read a file that no graph or trace has. With `by_code`, all that it has
    /// made of the file so far is being compared.
    fn may_build_from(&self, _file: &ChangedFile, _by_code: bool) -> Result<bool> {
        Ok(false)
    }

    /// The one layer that holds all static edges, if the scan has them in several.
    fn whole_layer(&self) -> Result<Option<Digest>> {
        Ok(None)
    }
}

/// For a project that has an imported graph, and no runner.
pub struct NoSource;

impl OwnProbes for NoSource {}
impl GraphSource for NoSource {}

/// The graph source of a build system.
pub struct BuildSource {
    build: Build,
    describer: Box<dyn Describer>,
}

impl BuildSource {
    pub fn read(
        project: &Project,
        setup: &Setup,
        describer: impl Describer + 'static,
    ) -> Result<Box<dyn GraphSource>> {
        let build = Build::read(project, setup, &describer)?;
        Ok(Box::new(Self { build, describer: Box::new(describer) }))
    }
}

impl OwnProbes for BuildSource {}

impl GraphSource for BuildSource {
    fn build(&self) -> Option<&Build> {
        Some(&self.build)
    }

    fn consequences(&self, change: &Change<'_>) -> Result<Widening> {
        self.build.consequences(&*self.describer, change)
    }

    fn code(&self, project: &Project) -> Result<Option<Code>> {
        self.build.code(project, &*self.describer)
    }

    fn may_build_from(&self, file: &ChangedFile, by_code: bool) -> Result<bool> {
        Ok(self.build.failure.is_some()
            || self.describer.may_build_from(&self.build.graph.notes, file, by_code)?)
    }
}
