//! Drafts rules from the graph and the recorded evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_engine::policy::Policy;
use testwake_engine::view::View;
use testwake_graph::{Provenance, path_of};
use testwake_model::ids::ANY_FILE;
use testwake_model::{Error, Result};
use testwake_policy::is_prose;
use testwake_project::{Project, paths, tree};

use super::{DraftRule, DraftRules, ignoring};
use crate::suites::{self, Need, Wanted};

pub fn suggest(project: &Project, manifest: Option<&Path>) -> Result<DraftRules> {
    let policy = Policy::read(project, manifest);
    policy.problem.clone().map_or(Ok(()), |problem| Err(Error::InvalidManifest(problem)))?;
    let (paths, mut folders) = (tree::paths(project)?, BTreeMap::<&str, Vec<&str>>::new());
    for path in paths.iter().filter(|path| policy.manifest.review(path).rules.is_empty()) {
        folders.entry(paths::folder_of(path)).or_default().push(path);
    }
    let (mut rules, mut untouched) = (Vec::new(), BTreeSet::from_iter(&paths));
    for suite in suites::find(project, &policy, Wanted::default(), Need::Graph)? {
        let (drafts, touched) = suite.with_readable_view(|view| {
            let drafts = folders.iter().map(|(folder, files)| draft(view, folder, files));
            let touched = paths.iter().filter(|path| !view.is_untouched(path).unwrap_or(false));
            Ok((drafts.collect::<Result<Vec<_>>>()?, BTreeSet::from_iter(touched)))
        })?;
        rules.extend(drafts.into_iter().flatten());
        untouched = &untouched - &touched;
    }
    let is_open = |path: &&String| {
        !is_prose(path) && !policy.manifest.review(path).ignored && **path != policy.path
    };
    let ignore_globs = match untouched.is_empty() {
        true => ignoring::housekeeping(&Vec::from_iter(paths.iter().filter(is_open).cloned())),
        false => {
            let needed = paths.iter().filter(|path| !untouched.contains(path));
            ignoring::covering(untouched.iter().copied().filter(is_open), needed)
        }
    };
    let mut taken: BTreeSet<String> =
        policy.manifest.rules.iter().map(|rule| rule.id.0.clone()).collect();
    for rule in &mut rules {
        let stem = rule.id.clone();
        for number in 2.. {
            if taken.insert(rule.id.clone()) {
                break;
            }
            rule.id = format!("{stem}-{number}");
        }
    }
    Ok(DraftRules { version: 1, rules, ignore_globs })
}

fn draft(view: &View<'_>, folder: &str, files: &[&str]) -> Result<Option<DraftRule>> {
    let (mut units, mut known) = (Vec::new(), BTreeSet::new());
    for (layer, &file) in
        view.graph.layers().iter().flat_map(|layer| files.iter().map(move |it| (layer, it)))
    {
        let ids = layer.ids_of_path(file)?;
        known.extend((!ids.is_empty()).then_some(file));
        units.extend(ids);
    }
    if Provenance::derive(&view.graph, &units)?.tests().next().is_none() {
        return Ok(None);
    }
    // A rule stops tests with unknown inputs from running by themselves, so it must name them.
    let provenance = Provenance::derive(&view.graph, units.into_iter().chain([ANY_FILE]))?;
    let reached: BTreeSet<&str> = provenance.tests().map(|(_, it)| it.id()).collect();
    // A trace is finer than a rule should be, so a traced test is named by its file.
    let named = |id: &&str| {
        if view.source.scan().is_some() { path_of(id).to_owned() } else { (*id).to_owned() }
    };
    let tests: BTreeSet<String> = reached.iter().map(named).collect();

    // A wildcard must not sweep in a file that the evidence says nothing of.
    let glob = |file: &&str| {
        let suffix = file
            .rsplit_once('.')
            .map(|it| it.1)
            .filter(|it| !it.contains('/'))
            .map(|it| format!(".{it}"));
        let whole = |suffix: &String| {
            folder != "."
                && files.iter().filter(|it| it.ends_with(suffix)).all(|it| known.contains(it))
        };
        suffix.filter(whole).map_or_else(
            || globset::escape(file),
            |it| format!("{}/*{it}", globset::escape(folder)),
        )
    };
    Ok(Some(DraftRule {
        id: if folder == "." { "root".into() } else { folder.replace('/', "-") },
        globs: Vec::from_iter(known.iter().map(glob).collect::<BTreeSet<_>>()),
        tests: Vec::from_iter(tests),
        suite: view.project.suite().map(str::to_owned),
        rationale: format!(
            "Draft: {} of {} tests depend on these files.",
            reached.len(),
            view.tests_known()?
        ),
    }))
}
