//! Stores what a run showed, and moves the passes that still hold forward to its snapshot.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use testwake_graph::{Digest, Page, path_of};
use testwake_scan::python::{self, ids};
use testwake_store::{Collection, Pass, TestRow};

use super::Run;
use super::naming::Naming;
use super::report::{Collected, Report};
use super::traces::Traces;
use crate::Result;
use crate::discovery::UNCOLLECTED;
use crate::evidence::{shared_page, trace_page};
use crate::present::{CONTEXT, OUTPUTS};
use crate::sources::probes::{self, Salt};
use crate::sources::scan::is_source;
use crate::sources::snapshot::{Snapshot, differing};
use crate::sources::tree::Stamp;

const SALT: &str = "salt";
const OUTPUTS_KEPT: usize = 10_000;

impl Run {
    /// Takes one report for each process that ran tests, and the files that the runner has yet to
    /// write.
    pub fn record(&mut self, reports: &[Report], outputs: &[String]) -> Result<()> {
        let written = reports.iter().flat_map(|it| &it.written).chain(outputs);
        let written: BTreeSet<&str> = written.map(String::as_str).collect();
        self.learn(reports, &written, outputs)?;
        let workspace = self.workspace.clone();
        if reports.iter().any(|it| !it.results.is_empty() || !it.collected.is_empty()) {
            workspace.retrying(|| self.add_evidence(reports, &written))?;
        }
        workspace.retrying(|| self.move_forward())
    }

    /// Remembers where modules came from, which files are outputs, and which hold no tests.
    fn learn(
        &mut self,
        reports: &[Report],
        written: &BTreeSet<&str>,
        later: &[String],
    ) -> Result<()> {
        let (workspace, present) = (&self.workspace, &mut self.present);
        let before = present.context.folders();
        let found = reports.iter().flat_map(|it| &it.found_path).chain(&present.context.found_path);
        let found: BTreeSet<String> =
            found.filter(|it| workspace.root().join(it).is_dir()).cloned().collect();
        present.context.found_path = found.into_iter().collect();
        if present.context.folders() != before {
            present.prober.packages = workspace.packages(&present.context.folders())?;
            present
                .prober
                .forget(|id| id.starts_with(ids::PACKAGE) || id.starts_with(probes::DISTRIBUTION));
        }
        workspace.set(CONTEXT, &present.context)?;

        let mut outputs: BTreeSet<String> = present.prober.outputs.drain().collect();
        outputs.extend(written.iter().map(|&it| it.to_owned()));
        outputs
            .retain(|path| present.files.contains(path) || workspace.root().join(path).is_file());
        outputs.extend(later.iter().cloned());
        outputs.retain(|path| !path.starts_with("../") && !path.starts_with('/'));
        let outputs: Vec<String> = outputs.into_iter().take(OUTPUTS_KEPT).collect();
        workspace.set(OUTPUTS, &outputs)?;
        present.prober.outputs.extend(outputs);

        if let Some(candidates) = reports.iter().find_map(|it| it.candidates.as_ref()) {
            let candidates: FxHashSet<&str> = candidates.iter().map(String::as_str).collect();
            let files = present.scan.files.iter().map(|it| it.path.as_str());
            let passed_over =
                files.filter(|it| python::is_test_file(it) && !candidates.contains(it));
            workspace.set(UNCOLLECTED, &passed_over.collect::<BTreeSet<_>>())?;
        }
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
    fn doubted(&self, traces: &Traces<'_>, written: &BTreeSet<&str>) -> Result<Vec<String>> {
        let end = self.workspace.tree()?;
        let in_tree =
            differing(&self.present.tree, &end, |it| &it.path).filter_map(|pair| match pair {
                (Some(old), Some(new)) if old.content == new.content => {
                    // Data that the run wrote again as it was is no doubt. A source may have been
                    // imported in between.
                    let rewritten = written.contains(old.path.as_str()) && !is_source(&old.path);
                    (old.stamp != new.stamp && !rewritten).then_some(&old.path)
                }
                (old, new) => old.or(new).map(|it| &it.path),
            });
        let outside = traces.naming.probes.iter().filter(|id| {
            let metadata = self.workspace.root().join(id).metadata();
            !written.contains(id.as_str())
                && metadata
                    .is_ok_and(|it| it.is_file() && Stamp::of(&it).changed_since(self.started))
        });
        let doubted: BTreeSet<&String> = in_tree.chain(outside).collect();
        Ok(doubted.into_iter().cloned().collect())
    }

    fn add_evidence(&self, reports: &[Report], written: &BTreeSet<&str>) -> Result<()> {
        let (store, platform) = (self.workspace.store()?, self.present.context.platform.as_str());
        let mut traces = Traces::new(Naming::new(&self.workspace, &self.present));
        reports.iter().try_for_each(|report| traces.add(report))?;
        // What the run wrote is an input as the run left it.
        self.present.prober.forget(|id| written.contains(path_of(id)));
        let snapshot =
            self.snapshot(traces.naming.probes.clone(), self.doubted(&traces, written)?)?;
        let collected: BTreeMap<&str, &Collected> =
            reports.iter().flat_map(|it| &it.collected).map(|it| (&*it.file, it)).collect();
        let members: FxHashSet<&String> = collected.values().flat_map(|it| &it.members).collect();
        let filtered: FxHashSet<&String> = collected.values().flat_map(|it| &it.filtered).collect();
        // A test that the filter leaves out is worth a row only once it has run.
        let stays = |it: &TestRow| {
            members.contains(&it.id)
                || filtered.contains(&it.id) && it.history.mean_duration.is_some()
        };
        let known = store.tests(platform)?;
        let removed =
            known.iter().filter(|it| collected.contains_key(path_of(&it.id)) && !stays(it));
        let results = || reports.iter().flat_map(|it| &it.results);
        let failed: FxHashSet<&str> =
            results().filter(|it| it.failed).map(|it| it.id.as_str()).collect();

        store.write(|writer| {
            let numbers = traces
                .naming
                .ids
                .iter()
                .map(|name| writer.intern(name))
                .collect::<Result<Vec<u32>, _>>()?;
            let number = |unit: &u32| numbers[*unit as usize];
            let shared = shared_page(
                &traces.shared.iter().map(|(from, to)| (number(from), number(to))).collect(),
            );
            writer.put([&self.present.files.page, &snapshot, &shared])?;
            let pass = |units: &Vec<u32>| {
                let trace = trace_page(units.iter().map(number).collect());
                writer.put([&trace]).map(|()| Pass {
                    snapshot: snapshot.digest,
                    trace: trace.digest,
                    shared: shared.digest,
                })
            };
            for test in removed {
                writer.drop_test(platform, &test.id)?;
            }
            for (&file, found) in &collected {
                found.members.iter().try_for_each(|id| writer.add_test(platform, id))?;
                let members = Page::encode(&found.members, Vec::new());
                writer.put([&members])?;
                // A filter that left nothing out says what no filter would.
                let filter =
                    if found.filtered.is_empty() { String::new() } else { self.filter.clone() };
                let pass = pass(&traces.collections[file])?;
                writer.set_collection(
                    platform,
                    &Collection { file: file.to_owned(), filter, pass, members: members.digest },
                )?;
            }
            for result in results() {
                writer.add_outcome(
                    platform,
                    &result.id,
                    self.outcome(result.failed, result.seconds),
                )?;
                if !failed.contains(result.id.as_str()) {
                    writer.add_pass(
                        platform,
                        &result.id,
                        self.number(),
                        pass(&traces.tests[&result.id])?,
                    )?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Judges by the evidence as the run left it, so that an edge found only now still makes its
    /// test due.
    fn move_forward(&self) -> Result<()> {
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
                    Some(&earlier) => {
                        writer.add_pass(platform, id, self.number(), moved(earlier))?
                    }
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
