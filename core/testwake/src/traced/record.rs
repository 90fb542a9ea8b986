//! Stores what a run showed, and moves the passes that still hold forward to its snapshot.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use testwake_graph::{Digest, Page, path_of};
use testwake_scan::python::ids;
use testwake_store::traces::{shared_page, trace_page};
use testwake_store::{Collection, Pass};

use super::concealed::StoredIds;
use super::{Run, pins};
use crate::Result;
use crate::present::OUTPUTS;
use crate::sources::probes::Salt;
use crate::sources::snapshot::{Snapshot, differing};
use crate::sources::tree::Stamp;

const SALT: &str = "salt";
const OUTPUTS_KEPT: usize = 10_000;

/// What a run showed. Units are indexes into `ids`.
pub(crate) struct Findings<'a> {
    pub ids: &'a [String],
    pub probes: &'a BTreeSet<String>,
    /// Edges between units, from work that was done once for many tests.
    pub shared: &'a FxHashSet<(u32, u32)>,
    /// Tests that exist, whether or not they ran, and recorded ones that do not.
    pub known: Vec<&'a str>,
    pub removed: Vec<&'a str>,
    pub collected: Vec<Collected<'a>>,
    /// Each test that passed, with what it used. These passes count once the run is settled.
    pub passes: Vec<(&'a str, &'a [u32])>,
}

/// A test file that was loaded, and the tests in it that pass `filter`.
pub(crate) struct Collected<'a> {
    pub file: &'a str,
    pub filter: &'a str,
    pub members: &'a [String],
    pub trace: &'a [u32],
}

impl Run {
    /// Remembers the context, and which files are outputs. The runner has yet to write `later`.
    pub fn learn(&mut self, written: &BTreeSet<&str>, later: &[String]) -> Result<()> {
        let (workspace, present) = (&self.workspace, &mut self.present);
        workspace.remember_context(present)?;
        let mut outputs: BTreeSet<String> = present.prober.outputs.drain().collect();
        outputs.extend(written.iter().map(|&it| it.to_owned()));
        outputs
            .retain(|path| present.files.contains(path) || workspace.root().join(path).is_file());
        outputs.extend(later.iter().cloned());
        outputs.retain(|path| !path.starts_with("../") && !path.starts_with('/'));
        let outputs: Vec<String> = outputs.into_iter().take(OUTPUTS_KEPT).collect();
        let conceal = |path: &String| present.prober.concealer.conceal(path, 0, |_| true);
        let mut stored: Vec<String> = outputs.iter().map(conceal).collect();
        if stored != outputs {
            // The tree's names are stored anyway, and these must still be known when a value changes.
            let tree: FxHashSet<String> = workspace.paths()?.into_iter().collect();
            for (stored, path) in stored.iter_mut().zip(&outputs) {
                if tree.contains(path) {
                    *stored = present.prober.concealer.conceal(path, path.len(), |_| false);
                }
            }
        }
        workspace.set(OUTPUTS, &stored)?;
        present.prober.outputs.extend(outputs);
        Ok(())
    }

    /// The snapshot of the run's start, with `probes` and those that analysis foresees.
    fn snapshot(&self, mut probes: BTreeSet<String>, doubted: Vec<String>) -> Result<Page> {
        let salt: Salt = match self.workspace.setting(SALT)? {
            Some(salt) => salt,
            None => {
                let mut salt = Salt::default();
                getrandom::fill(&mut salt)
                    .map_err(|error| crate::Error::Store(format!("no random numbers: {error}")))?;
                self.workspace.set(SALT, &salt)?;
                salt
            }
        };
        probes.extend(self.present.scan.packages.iter().map(|name| [ids::PACKAGE, name].concat()));
        let probes = probes
            .into_iter()
            .map(|id| (self.present.prober.hash(&id, salt), id))
            .map(|(hash, id)| (id, hash));
        Ok(Snapshot {
            files: self.present.files.page.digest,
            salt,
            probes: probes.collect(),
            doubted,
        }
        .page())
    }

    /// The inputs that changed while the tests ran.
    fn doubted(&self, probes: &BTreeSet<String>, written: &BTreeSet<&str>) -> Result<Vec<String>> {
        let end = self.workspace.tree()?;
        let in_tree =
            differing(&self.present.tree, &end, |it| &it.path).filter_map(|pair| match pair {
                (Some(old), Some(new)) if old.content == new.content => {
                    // Data that the run wrote again as it was is no doubt. A source may have been
                    // imported in between.
                    let rewritten = written.contains(old.path.as_str())
                        && !self.present.language().is_source(&old.path);
                    (old.stamp != new.stamp && !rewritten).then_some(&old.path)
                }
                (old, new) => old.or(new).map(|it| &it.path),
            });
        let outside = probes.iter().filter(|id| {
            let metadata = self.workspace.root().join(id).metadata();
            !written.contains(id.as_str())
                && metadata
                    .is_ok_and(|it| it.is_file() && Stamp::of(&it).changed_since(self.started))
        });
        let doubted: BTreeSet<&String> = in_tree.chain(outside).collect();
        Ok(doubted.into_iter().cloned().collect())
    }

    pub fn add_evidence(&self, found: &Findings<'_>, written: &BTreeSet<&str>) -> Result<()> {
        let (store, platform) = (self.workspace.store()?, self.present.context.platform.as_str());
        // What the run wrote is an input as the run left it.
        self.present.prober.forget(|id| written.contains(path_of(id)));
        let stored = StoredIds { present: &self.present, probes: found.probes };
        let doubted = self.doubted(found.probes, written)?;
        let snapshot = self.snapshot(
            found.probes.iter().map(|id| stored.of(id)).collect(),
            doubted.iter().map(|path| stored.of(path)).collect(),
        )?;

        store.write(|writer| {
            let numbers: Vec<u32> = found
                .ids
                .iter()
                .map(|id| writer.intern(&stored.of(id)))
                .collect::<Result<_, _>>()?;
            let number = |unit: &u32| numbers[*unit as usize];
            let shared = shared_page(
                &found.shared.iter().map(|(from, to)| (number(from), number(to))).collect(),
            );
            writer.put([&self.present.files.page, &snapshot, &shared])?;
            let pass = |units: &[u32]| {
                let trace = trace_page(units.iter().map(number).collect());
                writer.put([&trace]).map(|()| Pass {
                    snapshot: snapshot.digest,
                    trace: trace.digest,
                    shared: shared.digest,
                })
            };
            found.removed.iter().try_for_each(|id| writer.drop_test(platform, id))?;
            found.known.iter().try_for_each(|id| writer.add_test(platform, id))?;
            for it in &found.collected {
                let members = Page::encode(&it.members, Vec::new());
                writer.put([&members])?;
                let (file, filter, pass) = (it.file.into(), it.filter.into(), pass(it.trace)?);
                let collection = Collection { file, filter, pass, members: members.digest };
                writer.set_collection(platform, &collection)?;
            }
            for &(test, trace) in &found.passes {
                writer.add_test(platform, test)?;
                writer.add_pass(platform, test, pass(trace)?)?;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Judges by the evidence as the run left it, so that an edge found only now still makes its
    /// test due. This is the run's last use of its pages.
    pub fn move_forward(&self) -> Result<()> {
        self.workspace.retrying(|| self.try_move_forward())?;
        Ok(self.workspace.store()?.write(|writer| writer.drop_heads(&pins(self.started), 0))?)
    }

    fn try_move_forward(&self) -> Result<()> {
        let (store, platform) = (self.workspace.store()?, self.present.context.platform.as_str());
        let snapshots = store.snapshots(platform)?;
        if let [only] = snapshots[..]
            && self.workspace.page::<Snapshot>(only)?.files == self.present.files.page.digest
        {
            return Ok(());
        }
        let view = self.workspace.traced_view(&self.present, self.manifest.as_deref())?;
        let (Some(traced), found) = (&view.traced, view.staleness(true)?) else { return Ok(()) };
        let (evidence, stale) = (&traced.evidence, found.stale_tests());
        let mut probes = BTreeSet::new();
        for digest in snapshots
            .into_iter()
            .chain(found.revived.values().map(|it| it.snapshot))
            .collect::<BTreeSet<Digest>>()
        {
            for (id, _) in self.workspace.page::<Snapshot>(digest)?.probes {
                if !found.revived.is_empty() || view.graph.find(&id)?.is_some() {
                    probes.insert(id);
                }
            }
        }
        let snapshot = self.snapshot(probes, Vec::new())?;
        let moved = |pass: Pass| Pass { snapshot: snapshot.digest, ..pass };
        Ok(store.write(|writer| {
            writer.put([&self.present.files.page, &snapshot])?;
            for (id, pass) in
                evidence.tests.iter().filter_map(|it| Some((it.id.as_str(), it.pass?)))
            {
                match found.revived.get(id) {
                    Some(&earlier) => writer.add_pass(platform, id, moved(earlier))?,
                    None if stale.contains(id) || pass == moved(pass) => {}
                    None => writer.move_pass(platform, id, pass, snapshot.digest)?,
                }
            }
            for (index, it) in evidence.collections.iter().enumerate() {
                let fresh = |other: &(usize, &Collection)| {
                    other.1.file == it.file && !found.stale_collections.contains(&other.0)
                };
                if !found.stale_collections.contains(&index) {
                    writer.set_collection(
                        platform,
                        &Collection { pass: moved(it.pass), ..it.clone() },
                    )?;
                } else if evidence.collections.iter().enumerate().any(|other| fresh(&other)) {
                    writer.drop_collection(platform, &it.file, &it.filter)?;
                }
            }
            evidence
                .gone_collections
                .iter()
                .try_for_each(|it| writer.drop_collection(platform, &it.file, &it.filter))?;
            evidence.gone.iter().try_for_each(|id| writer.drop_test(platform, id))
        })?)
    }
}
