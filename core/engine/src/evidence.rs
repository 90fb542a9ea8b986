//! What runs have recorded under one key, and the layer of runtime edges that is derived from it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::{CollectedFile, GraphSource, Recorded};
use testwake_graph::{Builder, Digest, Label, Origin, PageError, PageSource, TestSpec};
use testwake_model::Result;
use testwake_model::ids::{DEFAULT_COMPONENT, path_of};
use testwake_project::Project;
use testwake_store::traces::{shared_edges, trace_page, trace_units};
use testwake_store::{Collection, Pass, TestRow};

use crate::snapshot::Snapshot;
use crate::state::{Files, State};

pub const LAYER_HEAD: &str = "evidence ";

/// The node that depends on what loading a test file does.
pub fn collection_id(collection: &Collection) -> String {
    match collection.filter.as_str() {
        "" => format!("{}::<collect>", collection.file),
        filter => format!("{}::<collect {}>", collection.file, filter.escape_debug()),
    }
}

/// The trace of a pass that nothing observed. It claims no sense.
pub fn empty_trace() -> Digest {
    trace_page(Vec::new()).digest
}

pub fn trace(project: &Project, digest: Digest) -> Result<Vec<u32>> {
    Ok(trace_units(&project.store()?.load(digest)?).ok_or_else(PageError::damaged)?)
}

#[derive(Default)]
pub struct Evidence {
    /// Its key in the store.
    pub platform: String,
    /// The tests that exist, sorted by id, whether or not they have ever run.
    pub tests: Vec<TestRow>,
    /// Those that only a scan has found, and that the runner may expand into several.
    pub may_have_parameters: FxHashSet<String>,
    pub earlier: Vec<(String, Pass)>,
    pub collections: Vec<Collection>,
    /// What was recorded, and cannot exist any more.
    pub gone: Vec<String>,
    pub gone_collections: Vec<Collection>,
}

fn unrecorded(id: String) -> TestRow {
    TestRow { id, due: None, history: Default::default(), pass: None }
}

impl Evidence {
    /// The evidence of the suite's own tests.
    pub fn of_suite(project: &Project, source: &dyn GraphSource, state: &State) -> Result<Self> {
        let platform = project.key(&source.platform());
        match (source.build(), source.scan()) {
            (Some(build), _) => {
                let tests = build.layer.tests()?;
                Self::of_declared(project, platform, tests.into_iter().map(|(id, _)| id))
            }
            (None, Some(_)) => {
                Self::of_scanned(project, platform, source, state.files(project, source)?)
            }
            (None, None) => Ok(Self { platform, ..Self::default() }),
        }
    }

    /// The evidence of the tests that a graph lists.
    pub fn of_declared<'t>(
        project: &Project,
        platform: String,
        tests: impl Iterator<Item = &'t str>,
    ) -> Result<Self> {
        let store = project.store()?;
        let mut unmet: FxHashSet<&str> = tests.collect();
        let mut tests = store.tests(&platform)?;
        tests.retain(|row| unmet.remove(row.id.as_str()));
        tests.extend(unmet.into_iter().map(|id| unrecorded(id.to_owned())));
        tests.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(Self { earlier: store.earlier_passes(&platform)?, platform, tests, ..Self::default() })
    }

    /// The evidence of the tests that runs have found, corrected by what the sources now show.
    fn of_scanned(
        project: &Project,
        platform: String,
        source: &dyn GraphSource,
        files: &Files,
    ) -> Result<Self> {
        let (store, mut on_disk) = (project.store()?, FxHashMap::default());
        let mut exists = |path: &str| {
            files.contains(path)
                || *on_disk
                    .entry(path.to_owned())
                    .or_insert_with(|| project.on_disk(path).is_some())
        };
        let (collections, gone_collections): (Vec<_>, _) =
            store.collections(&platform)?.into_iter().partition(|it| exists(&it.file));
        let mut tests = store.tests(&platform)?;
        let without_file = tests.extract_if(.., |test| !exists(path_of(&test.id)));
        let mut gone: Vec<String> = without_file.map(|test| test.id).collect();

        let collected = collected_files(project, &platform, &collections, files)?;
        let ids: Vec<&str> = tests.iter().map(|test| test.id.as_str()).collect();
        let discovered = source.discover(&Recorded { tests: &ids, collected: &collected })?;
        gone.extend(
            tests.extract_if(.., |test| discovered.gone.contains(&test.id)).map(|test| test.id),
        );
        let mut may_have_parameters = FxHashSet::default();
        for test in discovered.new {
            if test.may_have_parameters {
                may_have_parameters.insert(test.id.clone());
            }
            tests.push(unrecorded(test.id));
        }
        tests.sort_by(|a, b| a.id.cmp(&b.id));
        let earlier = store.earlier_passes(&platform)?;
        Ok(Self {
            platform,
            tests,
            may_have_parameters,
            earlier,
            collections,
            gone,
            gone_collections,
        })
    }

    pub fn test(&self, id: &str) -> Option<&TestRow> {
        self.tests.binary_search_by(|test| test.id.as_str().cmp(id)).ok().map(|at| &self.tests[at])
    }

    /// The passes that selection starts from.
    pub fn latest(&self) -> impl Iterator<Item = Pass> {
        let collections = self.collections.iter().map(|collection| collection.pass);
        self.tests.iter().filter_map(|test| test.pass).chain(collections)
    }

    pub fn has_traces(&self) -> bool {
        let empty = empty_trace();
        self.latest()
            .chain(self.earlier.iter().map(|(_, pass)| *pass))
            .any(|pass| pass.trace != empty)
    }

    /// The tests whose latest pass has a trace.
    pub fn traced_tests(&self) -> FxHashSet<&str> {
        let empty = empty_trace();
        let traced = self.tests.iter().filter(|test| test.pass.is_some_and(|it| it.trace != empty));
        traced.map(|test| test.id.as_str()).collect()
    }

    /// The root of the layer that holds each test's latest trace and all shared work, reversed.
    pub fn layer(&self, project: &Project) -> Result<Digest> {
        let tests = (self.tests.iter())
            .map(|test| (Cow::from(&test.id), true, test.pass.map(|pass| pass.trace)));
        let collections = (self.collections.iter()).map(|collection| {
            (collection_id(collection).into(), false, Some(collection.pass.trace))
        });
        let owners: Vec<_> = tests.chain(collections).collect();
        let passes = self.latest().chain(self.earlier.iter().map(|(_, pass)| *pass));
        let shared: BTreeSet<Digest> = passes.map(|pass| pass.shared).collect();
        let (store, family) = (project.store()?, project.key(LAYER_HEAD));
        let head = format!("{family}{}", Digest::of_value(&(&owners, &shared)));
        if let Some(root) = store.head(&head)? {
            return Ok(root);
        }

        project.progress("indexing traces", 0, 0);
        let names = store.names()?;
        let mut builder = Builder::default();
        let mut nodes = vec![None; names.len()];
        let mut node = |builder: &mut Builder<'_>, number: u32| -> Result<u32> {
            let slot = nodes.get_mut(number as usize).ok_or_else(PageError::damaged)?;
            Ok(*slot.get_or_insert_with(|| {
                builder.unit(names[number as usize].clone(), DEFAULT_COMPONENT)
            }))
        };
        let label = Label::plain(Origin::Runtime);
        for (id, is_test, page) in &owners {
            let from = match is_test {
                true => builder.test(&**id, DEFAULT_COMPONENT, TestSpec::default()),
                false => builder.unit(&**id, DEFAULT_COMPONENT),
            };
            for unit in page.map(|page| trace(project, page)).transpose()?.unwrap_or_default() {
                let to = node(&mut builder, unit)?;
                // A plain test function is both a test and a unit.
                if to != from {
                    builder.edge(from, to, label);
                }
            }
        }
        for &digest in &shared {
            for (from, to) in shared_edges(&store.load(digest)?).ok_or_else(PageError::damaged)? {
                let (from, to) = (node(&mut builder, from)?, node(&mut builder, to)?);
                builder.edge(from, to, label);
            }
        }
        let built = project.finish_layer(builder, store.last_head(&family)?);
        store.write(|writer| {
            writer.put(&built.pages)?;
            writer.set_head(&head, built.root)?;
            writer.drop_heads(&family, 2)
        })?;
        Ok(built.root)
    }
}

/// Each collected file as it was at its collection.
fn collected_files(
    project: &Project,
    platform: &str,
    collections: &[Collection],
    files: &Files,
) -> Result<Vec<CollectedFile>> {
    let mut by_snapshot: BTreeMap<Digest, Vec<&String>> = BTreeMap::new();
    for collection in collections {
        by_snapshot.entry(collection.pass.snapshot).or_default().push(&collection.file);
    }
    let mut collected = Vec::new();
    for (digest, paths) in by_snapshot {
        let others = files.others_of(project, &Snapshot::load(project, platform, digest)?)?;
        let entries = others.as_ref().unwrap_or(&files.entries);
        for path in paths {
            let entry =
                entries.binary_search_by(|entry| entry.path.cmp(path)).ok().map(|at| &entries[at]);
            collected.push(CollectedFile {
                path: path.clone(),
                content: entry.map(|entry| entry.content),
                units: entry.and_then(|entry| entry.units),
            });
        }
    }
    Ok(collected)
}
