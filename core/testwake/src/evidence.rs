//! What runs have recorded, and the layer of runtime edges that is derived from it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Builder, Digest, Label, Origin, PageError, PageSource, TestSpec, path_of};
use testwake_store::traces::{shared_edges, trace_units};
use testwake_store::{Collection, Pass, TestRow};

use crate::present::Present;
use crate::sources::language::Language;
use crate::workspace::DEFAULT_COMPONENT;
use crate::{Result, Workspace};

pub(crate) const LAYER_HEAD: &str = "evidence ";

/// The node that depends on what loading a test file does.
pub(crate) fn collection_id(collection: &Collection) -> String {
    match collection.filter.as_str() {
        "" => format!("{}::<collect>", collection.file),
        filter => format!("{}::<collect {}>", collection.file, filter.escape_debug()),
    }
}

/// The evidence for one interpreter and platform.
pub(crate) struct Evidence {
    /// The tests that still exist, sorted by id. Those that only a scan has found have no pass.
    pub tests: Vec<TestRow>,
    /// Those that only a scan has found, and that the runner may expand into several.
    pub may_have_parameters: FxHashSet<String>,
    /// Recorded tests that cannot exist any more.
    pub gone: Vec<String>,
    pub earlier: Vec<(String, Pass)>,
    pub collections: Vec<Collection>,
    pub gone_collections: Vec<Collection>,
}

impl Evidence {
    pub fn test(&self, id: &str) -> Option<&TestRow> {
        self.tests.binary_search_by(|it| it.id.as_str().cmp(id)).ok().map(|at| &self.tests[at])
    }

    /// The passes that selection starts from.
    pub fn latest(&self) -> impl Iterator<Item = Pass> {
        let collections = self.collections.iter().map(|it| it.pass);
        self.tests.iter().filter_map(|it| it.pass).chain(collections)
    }
}

impl Workspace {
    pub(crate) fn evidence(&self, now: &Present) -> Result<Evidence> {
        let (store, platform, files) = (self.store()?, &now.context.platform, &now.files);
        let mut present: FxHashMap<String, bool> = FxHashMap::default();
        let mut exists = |path: &str| {
            files.contains(path)
                || *present
                    .entry(path.to_owned())
                    .or_insert_with(|| self.root().join(path).exists())
        };
        let (collections, gone_collections): (Vec<_>, _) =
            store.collections(platform)?.into_iter().partition(|it| exists(&it.file));
        let mut tests = store.tests(platform)?;
        let edited = self.edited_test_files(&collections, &tests, now)?;
        let is_gone = |test: &mut TestRow| !exists(path_of(&test.id)) || edited.rules_out(&test.id);
        let gone = tests.extract_if(.., is_gone).map(|it| it.id).collect();
        let known = tests.iter().map(|it| it.id.as_str());
        let new = match now.language() {
            Language::Python => edited.new_tests(known),
            Language::JavaScript => {
                self.new_test_files(now, known)?.into_iter().map(|id| (id, false)).collect()
            }
        };
        let mut may_have_parameters = FxHashSet::default();
        for (id, takes_arguments) in new {
            if takes_arguments {
                may_have_parameters.insert(id.clone());
            }
            tests.push(TestRow { id, due: None, history: Default::default(), pass: None });
        }
        tests.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Evidence {
            tests,
            may_have_parameters,
            gone,
            earlier: store.earlier_passes(platform)?,
            collections,
            gone_collections,
        })
    }

    pub(crate) fn trace(&self, digest: Digest) -> Result<Vec<u32>> {
        Ok(trace_units(&self.store()?.load(digest)?).ok_or_else(PageError::damaged)?)
    }

    /// The root of the layer that holds each test's latest trace and all shared work, reversed.
    pub(crate) fn evidence_layer(&self, evidence: &Evidence) -> Result<Digest> {
        let tests =
            evidence.tests.iter().map(|it| (Cow::from(&it.id), true, it.pass.map(|it| it.trace)));
        let collections = evidence
            .collections
            .iter()
            .map(|it| (collection_id(it).into(), false, Some(it.pass.trace)));
        let owners: Vec<_> = tests.chain(collections).collect();
        let passes = evidence.latest().chain(evidence.earlier.iter().map(|it| it.1));
        let shared: BTreeSet<Digest> = passes.map(|it| it.shared).collect();
        let (store, head) =
            (self.store()?, format!("{LAYER_HEAD}{}", Digest::of_value(&(&owners, &shared))));
        if let Some(root) = store.head(&head)? {
            return Ok(root);
        }

        self.progress("indexing traces", 0, 0);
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
        for (id, is_test, trace) in &owners {
            let from = match is_test {
                true => builder.test(&**id, DEFAULT_COMPONENT, TestSpec::default()),
                false => builder.unit(&**id, DEFAULT_COMPONENT),
            };
            for unit in trace.map(|it| self.trace(it)).transpose()?.unwrap_or_default() {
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
        let built = self.finish_layer(builder, store.last_head(LAYER_HEAD)?);
        store.write(|writer| {
            writer.put(&built.pages)?;
            writer.set_head(&head, built.root)?;
            writer.drop_heads(LAYER_HEAD, 2)
        })?;
        Ok(built.root)
    }
}
