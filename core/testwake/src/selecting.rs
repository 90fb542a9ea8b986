//! The questions that can be asked of all the suites at once: select, explain, plan and export.

use std::io::Write;

use testwake_engine::policy::Policy;
use testwake_engine::reply::{Explanation, Selection};
use testwake_engine::request::{SelectRequest, Subject};
use testwake_engine::saved::{self, SuiteSelection};
use testwake_engine::selecting::{self, Joined, Selected};
use testwake_engine::sharding::{self, ShardPlan};
use testwake_engine::{exchange, explain};
use testwake_model::{Error, Result};
use testwake_project::Project;

use crate::suites::{self, Need, Suite, Wanted};

/// The suites of a request, ready to select in.
pub fn suites_for(project: &Project, request: &SelectRequest, need: Need) -> Result<Vec<Suite>> {
    request.check()?;
    let policy = Policy::read(project, request.manifest.as_deref());
    let mut suites = suites::find(project, &policy, Wanted::named(&request.suite), need)?;
    selecting::check_joinable(request, suites.len())?;
    suites::note_unmatched(&mut suites)?;
    Ok(suites)
}

pub fn select_each(project: &Project, request: &SelectRequest) -> Result<Vec<Selected>> {
    let suites = suites_for(project, request, Need::Evident)?;
    suites.iter().map(|suite| suite.with_view(|view| selecting::select(view, request))).collect()
}

pub fn select(project: &Project, request: &SelectRequest) -> Result<Selection> {
    project.or_with_temporary_store(|project| {
        let mut parts = select_each(project, request)?;
        // A selection can be large, and one suite's needs no copy.
        if let [only] = &parts[..] {
            request.save.then(|| only.save(project)).transpose()?;
            return Ok(parts.swap_remove(0).selection);
        }
        parts.iter().try_for_each(Selected::check_listed)?;
        let joined = Joined::new(&Vec::from_iter(&parts));
        request.save.then(|| joined.save(project)).transpose()?;
        Ok(joined.selection)
    })
}

pub fn explain(project: &Project, test: &str, subject: &Subject) -> Result<Explanation> {
    let platforms = || suites::platforms(&suites::known(project)?);
    match subject {
        Subject::Fresh(request) => {
            let parts = select_each(project, request)?;
            let id = Joined::id_of(&Vec::from_iter(&parts));
            let parts: Vec<SuiteSelection> = parts.into_iter().map(Selected::into_saved).collect();
            explain::explain(project, test, id, &parts, &platforms)
        }
        Subject::Saved(name) if project.has_store() => project.retrying(|| {
            let (id, parts) = saved::load(project, name)?;
            explain::explain(project, test, id, &parts, &platforms)
        }),
        Subject::Saved(name) => Err(Error::UnknownSelection(name.clone())),
        _ => Err(Error::Usage("this subject is not known".into())),
    }
}

pub fn plan_shards(project: &Project, request: &SelectRequest, count: u32) -> Result<ShardPlan> {
    sharding::check_plan(request, count)?;
    project.or_with_temporary_store(|project| {
        let mut tests = Vec::new();
        for suite in suites_for(project, request, Need::Graph)? {
            tests.extend(suite.with_readable_view(|view| {
                let selection = selecting::select(view, request)?.selection;
                let timed = |id: String| Ok((view.duration(&id)?, id));
                selection.tests.into_iter().map(|test| timed(test.id)).collect::<Result<Vec<_>>>()
            })?);
        }
        Ok(ShardPlan::balanced(
            tests.into_iter().map(|(seconds, id)| (id, seconds)).collect(),
            count,
        ))
    })
}

pub fn export(project: &Project, out: &mut dyn Write) -> Result<()> {
    let (mut layers, mut durations) = (Vec::new(), rustc_hash::FxHashMap::default());
    for suite in
        suites::find(project, &Policy::read(project, None), Wanted::default(), Need::Evident)?
    {
        let (own, known) =
            suite.with_view(|view| Ok((exchange::layers(view)?, view.durations()?)))?;
        layers.extend(own);
        durations.extend(known);
    }
    exchange::export(layers, &durations, out)
}
