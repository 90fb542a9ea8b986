//! `scan` and `status`: what the store knows.

use testwake_store::TestRow;

use crate::import_export::IMPORT_HEAD;
use crate::{
    Error, GraphSize, OpaqueFile, REPLY_VERSION, Result, ScanRequest, Scanned, Status, Workspace,
    declared, runners,
};

impl Workspace {
    /// Brings the graph up to date from the sources or the build tree, and remembers the runner.
    /// After this, every call refreshes what is stale by itself.
    pub fn scan(&self, request: &ScanRequest) -> Result<Scanned> {
        let policy = self.policy(request.manifest.as_deref());
        let setup = self.setup(&policy, request.runner, request.build_dir.as_deref())?;
        runners::adapter(self, &setup).describer().map(|it| it.survey()).transpose()?;
        let scanned = self.with_setup(&policy, Some(&setup), |view| {
            let (layer, files, parsed, opaque) = match (&view.built, &view.traced) {
                (Some(built), _) => {
                    built.failure.clone().map_or(Ok(()), |it| Err(Error::Runner(it)))?;
                    let (scan, parsed) =
                        (&built.scan, if built.fresh { built.scan.files } else { 0 });
                    (scan.layer, scan.files, parsed, scan.opaque.clone())
                }
                (_, Some(traced)) => {
                    let scan = &traced.present.scan;
                    let opaque = scan.files.iter().filter_map(|file| {
                        Some(OpaqueFile { path: file.path.clone(), message: file.error.clone()? })
                    });
                    let layer = self.whole_layer(traced.present)?;
                    (layer, scan.files.len(), scan.parsed, opaque.collect())
                }
                (None, None) => return Err(self.no_graph()),
            };
            let sizes = || view.graph.layers().iter().map(|layer| layer.size());
            let size = GraphSize {
                units: self.layer(layer)?.size().units,
                tests: view.tests_known()?,
                edges: sizes().map(|size| size.edges).sum(),
                components: sizes().map(|size| size.components).max().unwrap_or_default(),
            };
            Ok(Scanned { version: REPLY_VERSION, runner: setup.kind, files, parsed, size, opaque })
        })?;
        self.remember(&setup, &policy)?;
        Ok(scanned)
    }

    /// The declared tests, and the traced ones of `platform`, sorted by id.
    pub(crate) fn recorded_rows(&self, platform: Option<&str>) -> Result<Vec<TestRow>> {
        let store = self.store()?;
        let mut tests = store.tests(platform.unwrap_or_default())?;
        tests.extend(store.tests(&declared::platform())?);
        tests.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(tests)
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
            let runner = self.known_setup(&self.policy(None))?.map(|it| it.kind);
            let is_traced = runner.is_none_or(|it| it.is_traced());
            let platform = self.last_platform()?.filter(|_| is_traced);
            let tests = self.recorded_rows(platform.as_deref())?;
            let scanned = match is_traced {
                true => {
                    runner.map(|it| self.last_scan(it)).transpose()?.flatten().map(|it| it.layer)
                }
                false => self.last_build_scan()?.map(|scan| scan.layer),
            };
            Ok(Status {
                format: Some(testwake_store::FORMAT),
                store_bytes: store.bytes_on_disk(),
                runner,
                platform,
                imported: store.head(IMPORT_HEAD)?.map(size).transpose()?,
                scanned: scanned.map(size).transpose()?,
                recorded_tests: tests.iter().filter(|it| it.pass.is_some()).count(),
                failing: tests
                    .into_iter()
                    .filter(|it| it.due == Some(testwake_store::Due::Failed))
                    .map(|it| it.id)
                    .collect(),
                selections: self.saved_selections()?,
                ..empty.clone()
            })
        })
    }
}
