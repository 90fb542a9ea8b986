//! Works out what changed, asks the graph what that reaches, and writes the reply.

mod causes;
mod joining;
mod reasons;
mod stale_programs;
mod widenings;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Cap, Page, Pick, Picks, Provenance, Query, Wave};
use testwake_model::ids::{self, DEFAULT_COMPONENT, path_of};
use testwake_model::{Error, FallbackKind, REPLY_VERSION, Result};
use testwake_policy::PathGlobs;

use crate::built_base;
use crate::changes::{self, ChangeSet};
use crate::reply::{SelectedTest, Selection, SelectionStats, Verdict};
use crate::request::{Changes, SelectRequest, Semiring};
use crate::rules::{self, AlwaysRunReason, Applied};
use crate::saved::{self, Layout, Saved, SavedWave, SuiteSelection};
use crate::sharding::ShardFilter;
use crate::snapshot::Snapshot;
use crate::staleness::{Passes, Staleness};
use crate::view::View;
pub use joining::{Joined, check_joinable};
use reasons::Reasons;
pub(crate) use reasons::untested;
pub use stale_programs::stale_programs;
use widenings::name_widenings;

/// One suite's selection.
pub struct Selected {
    pub selection: Selection,
    pub saved: Saved,
    page: Page,
    suite: Option<String>,
    /// The files that changed.
    pub paths: BTreeSet<String>,
    /// The collections, by index in the evidence, whose files must be loaded again.
    pub(crate) stale_collections: BTreeSet<usize>,
    /// For a named suite beside an imported graph, all its own tests.
    own_tests: FxHashSet<String>,
}

fn sorted_ids(picks: &[Pick<'_>]) -> Vec<String> {
    let mut ids: Vec<String> = picks.iter().map(|pick| pick.id.to_owned()).collect();
    ids.sort_unstable();
    ids
}

impl Selected {
    /// Refuses a suite whose tests must all run and cannot be listed. Joined with others, it would
    /// seem to have none selected.
    pub fn check_listed(&self) -> Result<()> {
        let Selection { verdict, stats, fallbacks, .. } = &self.selection;
        match self.suite.as_ref().zip(fallbacks.iter().find(|fallback| fallback.runs_everything()))
        {
            Some((suite, fallback)) if *verdict == Verdict::All && stats.tests_known == 0 => {
                Err(Error::Runner(format!(
                    "no test of the suite {suite} is known, so none can be listed; {}",
                    fallback.message
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn save(&self, project: &testwake_project::Project) -> Result<()> {
        saved::save(project, &[&self.page], &self.selection, Layout::One(self.suite.clone()))
    }

    pub fn into_saved(self) -> SuiteSelection {
        SuiteSelection { suite: self.suite, saved: self.saved }
    }
}

pub fn select(view: &View<'_>, request: &SelectRequest) -> Result<Selected> {
    request.check_for(view.project)?;
    let since_last_pass = request.changes == Changes::SinceLastPass;
    // Built code can be compared only with built code. Otherwise the graph of files answers.
    let built_base = match &request.changes {
        Changes::Base { base, head: None } if view.source.build().is_some() => {
            built_base::find(view, base)?
        }
        _ => None,
    };
    let by_code = if since_last_pass || built_base.is_some() { view.by_code()? } else { None };
    let built_base = built_base.filter(|_| by_code.is_some());
    let view = by_code.as_ref().unwrap_or(view);
    let (found, everything) = find_changes(view, &request.changes, built_base.as_ref())?;
    let Staleness { mut waves, mut changes, mut fallback_tests, ruled, stale_collections, .. } =
        found;
    fallback_tests.sort_unstable();
    fallback_tests.dedup();
    name_widenings(view, &waves, &mut changes)?;
    let rules = applied_rules(view, &changes, &ruled);
    let rule_graph = rules::rule_graph(&rules, &view.graph)?;
    // The last wave is that of the rules, which have a graph of their own.
    let mut waves: Vec<Wave<'_>> = std::mem::take(&mut waves);
    waves.push(Wave::new(rules::rule_provenance(&rules, &rule_graph)?, |_| true));

    let shard = ShardFilter::of(view.project, request)?;
    let due = always_run(view, since_last_pass, shard.as_ref())?;
    // A test's cases may be in any shard, so until they are known, all shards have it.
    let in_shard = |test: &str| {
        shard.as_ref().is_none_or(|shard| shard.takes(test))
            || view.own.may_have_parameters.contains(test)
    };
    let always_run = in_order(view, &due);
    let query = Query {
        semiring: request.semiring,
        ordering: request.ordering,
        cap: Cap { max_tests: request.max_tests, budget: request.budget },
        in_shard: shard.is_some().then_some(&in_shard),
        always_run: &always_run,
        fallback: &fallback_tests,
        everything,
        history: &|test| view.history(test),
    };
    let Picks { tests, capped, elsewhere } =
        testwake_graph::select(&view.graph, &mut waves, &query)?;
    let provenances = waves.iter().map(|wave| &wave.provenance);
    let untested =
        request.reasons.then(|| untested(provenances, changes.shown.iter())).transpose()?;
    let waves = &waves[..waves.len() - 1];

    let with_reason = |pick: &Pick<'_>| {
        (pick.id.to_owned(), due.get(pick.id).cloned().unwrap_or(AlwaysRunReason::Marked))
    };
    let mut always_run: Vec<_> =
        tests.iter().chain(&elsewhere).filter(|pick| pick.always_run).map(with_reason).collect();
    always_run.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    let spelled = |(name, globs): (&String, &PathGlobs)| {
        (name.clone(), globs.0.iter().map(|glob| glob.as_str().to_owned()).collect())
    };
    let save = |wave: &Wave<'_>| SavedWave {
        provenance: wave.provenance.save(),
        tests: wave.tests.clone(),
    };
    let saved = Saved {
        layers: view.graph.roots(),
        waves: waves.iter().map(save).collect(),
        rules,
        always_run,
        fallback_tests: (!everything).then(|| fallback_tests.clone()),
        fallbacks: changes.fallbacks.iter().cloned().collect(),
        capped: sorted_ids(&capped),
        elsewhere: sorted_ids(&elsewhere),
        shard: request.shard,
        since_last_pass,
        runner_finds_tests: view.source.scan().is_some(),
        components: components_reached(view, waves),
        component_globs: view.policy.manifest.components.iter().map(spelled).collect(),
        changed: changes.shown.iter().cloned().collect(),
        semiring: request.semiring,
        ordering: request.ordering,
        untouched: changes.untouched.iter().cloned().collect(),
    };

    let (reasons, suite) = (Reasons::new(waves, &saved, request.reasons)?, view.project.suite());
    let reply = |pick: &Pick<'_>| SelectedTest {
        id: pick.id.to_owned(),
        suite: suite.filter(|_| view.has_own(pick.id)).map(str::to_owned),
        cause: reasons.cause(pick),
        value: pick.value,
        why: request.reasons.then(|| reasons.why(pick)),
    };
    let tests_known = view.tests_known()?;
    let fell_back = everything || !fallback_tests.is_empty() && changes.runs_everything();
    let verdict = match tests.len() {
        count if count + elsewhere.len() == tests_known && fell_back => Verdict::All,
        0 => Verdict::None,
        _ => Verdict::Subset,
    };
    let page = saved.page();
    let replies: Vec<SelectedTest> = tests.iter().map(reply).collect();
    let selection = Selection {
        causes: if request.causes { causes::count(waves, &saved, &replies)? } else { Vec::new() },
        version: REPLY_VERSION,
        id: saved::selection_id(&page),
        verdict,
        changed: saved.changed.clone(),
        tests: replies,
        fallbacks: saved.fallbacks.clone(),
        stats: SelectionStats {
            components_visited: saved.components.clone(),
            nodes_visited: waves.iter().map(|wave| wave.provenance.nodes().len()).sum(),
            tests_known,
            tests_capped: capped.len(),
            tests_in_other_shards: request.shard.map(|_| elsewhere.len()),
        },
        expected_duration: (request.semiring == Semiring::Cost)
            .then(|| tests.iter().fold(0.0, |sum, pick| f64::min(sum + pick.seconds, f64::MAX))),
        rules: saved.rules.iter().map(|rule| rule.id.clone()).collect(),
        collect: files_to_collect(view, &stale_collections, &tests),
        untested,
        ignored: changes.ignored.iter().cloned().collect(),
    };
    tracing::debug!(
        suite,
        id = selection.id,
        selected = selection.tests.len(),
        tests_known,
        "selected"
    );
    let own_tests = view.own_tests().filter(|_| suite.is_some() && view.imported.is_some());
    Ok(Selected {
        own_tests: own_tests.map(str::to_owned).collect(),
        selection,
        saved,
        page,
        suite: suite.map(str::to_owned),
        paths: changes.paths,
        stale_collections,
    })
}

/// What changed for which tests, and whether a fallback selects all of them.
fn find_changes<'v>(
    view: &'v View<'_>,
    asked: &Changes,
    built_base: Option<&Snapshot>,
) -> Result<(Staleness<'v>, bool)> {
    let mut found = match asked {
        Changes::SinceLastPass => Staleness::find(view, Passes::LatestOrEarlier)?,
        Changes::Base { .. } => Staleness::find(view, Passes::Latest)?,
        Changes::Files(_) | Changes::All => Staleness::default(),
    };
    // These apply to every test, whenever it last passed.
    let mut stated = match asked {
        Changes::Base { base, head } => {
            changes::since_base(view, base, head.as_deref(), built_base)?
        }
        Changes::Files(ids) => changes::listed(view, ids)?,
        Changes::SinceLastPass | Changes::All => ChangeSet::default(),
    };
    if *asked == Changes::All {
        stated.fall_back(FallbackKind::Requested, None, "every test was asked for".into());
    }
    if let Some(failure) = view.project.store_failure() {
        let message = format!("everything runs, and nothing is recorded: {failure}");
        stated.fall_back(FallbackKind::Store, None, message);
    }
    stated.fallbacks.extend(view.rules.fallbacks.iter().cloned());
    if let Some(build) = view.source.build() {
        stated.widen(&build.lag);
    }

    let (provenance, everything) =
        (Provenance::derive(&view.graph, &stated.seeds)?, stated.runs_everything());
    found.add_collections(view, 0..view.own.collections.len(), &provenance, &stated)?;
    found.add(view, provenance, &stated, None);
    found.changes.absorb(stated);
    Ok((found, everything))
}

fn applied_rules(
    view: &View<'_>,
    changes: &ChangeSet,
    ruled: &BTreeSet<(usize, &str)>,
) -> Vec<Applied> {
    let apply = |(&index, paths): (&usize, &BTreeSet<String>)| {
        let (rule, tests) = (&view.rules.rules[index], ruled.range((index, "")..(index + 1, "")));
        Applied {
            id: rule.id.clone(),
            rationale: rule.rationale.clone(),
            paths: paths.iter().cloned().collect(),
            tests: tests.map(|(_, test)| (*test).to_owned()).collect(),
        }
    };
    changes.rules.iter().map(apply).collect()
}

/// The manifest's components stand in for the default one, where they claim a path.
fn components_reached(view: &View<'_>, waves: &[Wave<'_>]) -> Vec<String> {
    let (manifest, mut names) = (&view.policy.manifest, BTreeSet::new());
    for provenance in waves.iter().map(|wave| &wave.provenance) {
        if manifest.components.is_empty() {
            names.extend(provenance.components());
            continue;
        }
        for node in provenance.nodes().iter().filter(|node| ids::has_path(node.id())) {
            let claimed: Vec<&str> = manifest.components_of(path_of(node.id())).collect();
            let own = view.graph.components_of(node);
            names.extend(own.filter(|&name| claimed.is_empty() || name != DEFAULT_COMPONENT));
            names.extend(claimed);
        }
    }
    names.into_iter().map(str::to_owned).collect()
}

/// The ids of `due`. The suite's own tests are sorted already, which spares the graph a sort.
fn in_order(view: &View<'_>, due: &FxHashMap<&str, AlwaysRunReason>) -> Vec<String> {
    match view.imported {
        Some(_) => due.keys().map(|&id| id.to_owned()).collect(),
        None => view.own_tests().filter(|id| due.contains_key(id)).map(str::to_owned).collect(),
    }
}

/// The tests that run whatever changed.
fn always_run<'v>(
    view: &'v View<'_>,
    since_last_pass: bool,
    shard: Option<&ShardFilter>,
) -> Result<FxHashMap<&'v str, AlwaysRunReason>> {
    let mut due = FxHashMap::default();
    // A declared test needs no pass to be judged by a stated change. A scanned one needs its trace.
    let imported = (since_last_pass && view.imported.is_some())
        .then(|| view.imported_evidence())
        .transpose()?;
    let own = (since_last_pass || view.source.build().is_none()).then_some(&view.own);
    for test in own.into_iter().chain(imported).flat_map(|evidence| &evidence.tests) {
        if test.pass.is_none() {
            due.insert(test.id.as_str(), AlwaysRunReason::NeverPassed);
        }
    }
    let own = view.own.tests.iter().filter_map(|test| Some((test.id.as_str(), test.due?)));
    due.extend(own.chain(view.imported_due()?).map(|(id, why)| (id, why.into())));
    due.extend(view.rules.unconditional.iter().map(|(id, why)| (id.as_str(), why.clone())));
    for test in shard.iter().flat_map(|shard| shard.planned()) {
        if let Some(node) = view.graph.find(test)?.filter(|node| node.is_test()) {
            due.entry(node.id()).or_insert(AlwaysRunReason::Planned);
        }
    }
    Ok(due)
}

fn files_to_collect(view: &View<'_>, stale: &BTreeSet<usize>, tests: &[Pick<'_>]) -> Vec<String> {
    if stale.is_empty() {
        return Vec::new();
    }
    let loaded: FxHashSet<&str> = tests.iter().map(|pick| path_of(pick.id)).collect();
    let files = stale.iter().map(|&index| view.own.collections[index].file.as_str());
    let files: BTreeSet<&str> = files.filter(|file| !loaded.contains(file)).collect();
    files.into_iter().map(str::to_owned).collect()
}
