//! `scan` and `status`: what the store knows.

use testwake_scan::python;

use crate::import_export::IMPORT_HEAD;
use crate::view::{CONTEXT, Context, RUNNER};
use crate::{
    Error, GraphSize, OpaqueFile, REPLY_VERSION, Result, Runner, ScanRequest, Scanned, Status,
    Workspace,
};

impl Workspace {
    /// Brings the graph up to date from the sources, and remembers the runner. After this, every
    /// call refreshes what is stale by itself.
    pub fn scan(&self, request: &ScanRequest) -> Result<Scanned> {
        let remembered = if self.has_store() { self.setting(RUNNER)? } else { None };
        let runner = match request.runner.or(remembered) {
            Some(runner) => runner,
            None if self.paths()?.iter().any(|path| python::is_test_file(path)) => Runner::Pytest,
            None => {
                let root = self.root().display();
                return Err(Error::Usage(format!(
                    "no test_*.py or *_test.py in {root}; name the runner (pytest), or import a graph"
                )));
            }
        };
        self.set(RUNNER, &runner)?;
        self.with_view(|view| {
            let scan = &view.traced.as_ref().ok_or_else(|| self.no_graph())?.present.scan;
            let opaque = scan.files.iter().filter_map(|file| {
                Some(OpaqueFile { path: file.path.clone(), message: file.error.clone()? })
            });
            let sizes = || view.graph.layers().iter().map(|layer| layer.size());
            let size = GraphSize {
                units: self.layer(scan.layer)?.size().units,
                tests: view.tests_known()?,
                edges: sizes().map(|size| size.edges).sum(),
                components: sizes().map(|size| size.components).max().unwrap_or_default(),
            };
            let (files, parsed) = (scan.files.len(), scan.parsed);
            Ok(Scanned {
                version: REPLY_VERSION,
                runner,
                files,
                parsed,
                size,
                opaque: opaque.collect(),
            })
        })
    }

    /// What the store knows, without looking at the project's files.
    pub fn status(&self) -> Result<Status> {
        let empty = Status {
            version: REPLY_VERSION,
            root: self.root().display().to_string(),
            format: None,
            store_bytes: 0,
            runner: None,
            platform: None,
            imported: None,
            scanned: None,
            recorded_tests: 0,
            failing: Vec::new(),
            selections: Vec::new(),
        };
        if !self.has_store() {
            return Ok(empty);
        }
        self.retrying(|| {
            let store = self.store()?;
            let size = |root| Ok::<_, Error>(GraphSize::from(self.layer(root)?.size()));
            let platform = self.setting::<Context>(CONTEXT)?.map(|it| it.platform);
            let tests = store.tests(platform.as_deref().unwrap_or_default())?;
            Ok(Status {
                format: Some(testwake_store::FORMAT),
                store_bytes: store.bytes_on_disk(),
                runner: self.setting(RUNNER)?,
                platform,
                imported: store.head(IMPORT_HEAD)?.map(size).transpose()?,
                scanned: self.last_scan()?.map(|scan| size(scan.layer)).transpose()?,
                recorded_tests: tests.iter().filter(|it| it.pass.is_some()).count(),
                failing: tests.into_iter().filter(|it| it.failing).map(|it| it.id).collect(),
                selections: self.saved_selections()?,
                ..empty.clone()
            })
        })
    }
}
