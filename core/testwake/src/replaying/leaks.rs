//! Refuses a replay whose tests use the user's checkout. They would test today's code at every
//! commit, and the figures would look fine.
//!
//! Only tracked files count: a virtual environment in the checkout is no code under test.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testwake_ecosystem::NoSource;
use testwake_engine::view::View;
use testwake_model::{Error, Result, ids};
use testwake_project::concealing::Concealer;
use testwake_project::paths::RealPath;
use testwake_project::{paths, probes};

use super::sandbox::Sandbox;

fn refusal(how: &str, fix: &str) -> Error {
    Error::Runner(format!("the tests would use your checkout and not the clone: {how}; {fix}"))
}

/// Where an absolute path leads, if git tracks that in the user's checkout.
fn tracked(sandbox: &Sandbox<'_>, path: &Path) -> Option<PathBuf> {
    path.real_path().ok().filter(|real| path.is_absolute() && sandbox.checkout.tracks(real))
}

/// Looks at the search paths and the runner's arguments, before anything runs.
pub fn check_request(sandbox: &Sandbox<'_>) -> Result<()> {
    let from_root = |path: &Path| paths::relative(sandbox.original.root(), path);
    for (name, value) in probes::environment() {
        let is_search_path = name.ends_with("PATH") && probes::is_steady(&name, &NoSource);
        let mut folders = std::env::split_paths(&value).filter(|_| is_search_path);
        if let Some(folder) = folders.find_map(|folder| tracked(sandbox, &folder)) {
            let fix = format!(
                "give that as the relative path `{}`, which leads into the clone",
                from_root(&folder)
            );
            return Err(refusal(&format!("{name} has {}", folder.display()), &fix));
        }
    }
    let mut words = sandbox.request.args.iter().flat_map(|argument| argument.splitn(2, '='));
    match words.find_map(|word| tracked(sandbox, Path::new(ids::path_of(word)))) {
        Some(path) => {
            let fix = format!("give the relative path `{}`", from_root(&path));
            Err(refusal(&format!("an argument names {}", path.display()), &fix))
        }
        None => Ok(()),
    }
}

/// Looks for links from the clone to the user's tracked files, also by way of untracked folders,
/// as when `node_modules` is linked and has a workspace's packages in it.
pub fn check_links(sandbox: &Sandbox<'_>) -> Result<()> {
    let (mut pending, mut followed) = (vec![sandbox.top.clone()], BTreeSet::new());
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if kind.is_dir() {
                pending.push(path);
            } else if let Some(target) = kind.is_symlink().then(|| path.real_path().ok()).flatten()
            {
                if sandbox.checkout.tracks(&target) {
                    let how = format!(
                        "{} is a link to {}",
                        paths::relative(&sandbox.root, &path),
                        target.display()
                    );
                    return Err(refusal(
                        &how,
                        "have --setup install the packages in the clone, as `npm ci` does",
                    ));
                } else if target.starts_with(sandbox.checkout.top()) && followed.insert(target) {
                    pending.push(path);
                }
            }
        }
    }
    Ok(())
}

/// The refusal, if a suite's graph names the user's tracked files after a run.
pub fn in_graph(sandbox: &Sandbox<'_>, view: &View<'_>) -> Result<Option<Error>> {
    let concealer = Concealer::new(&sandbox.root, &view.project.environment());
    let mut units = Vec::new();
    for layer in view.graph.layers() {
        units.extend(layer.ids_with_prefix("")?);
    }
    for stored in units {
        let revealed =
            stored.strip_prefix(ids::CONCEALED).and_then(|concealed| concealer.reveal(concealed));
        let id = revealed.as_deref().unwrap_or(stored);
        for place in view.source.places_of(id) {
            let Some(package) = tracked(sandbox, &place.path) else { continue };
            // A search may pass through the checkout, once an earlier folder has given the clone's.
            if !has_run_in_clone(sandbox, view, &package)? {
                let how =
                    format!("they import {}, as after an editable install", package.display());
                let folder =
                    paths::relative(sandbox.original.root(), package.parent().unwrap_or(&package));
                let fix = format!(
                    "put the clone's first with a relative path, as in `{}={folder} testwake replay`",
                    place.search_variable
                );
                return Ok(Some(refusal(&how, &fix)));
            }
        }
        let (unit, aspect) = ids::split_aspect(id);
        let is_content = ![ids::EXISTS, ids::LISTING, ids::NAMES_BELOW].contains(&aspect);
        let path = Some(ids::path_of(unit)).filter(|path| is_content && ids::is_outside(path));
        if let Some(file) = path
            .and_then(|path| tracked(sandbox, &sandbox.root.join(path)))
            .filter(|file| file.is_file())
        {
            let fix = "make the path that leads there relative, or have --setup install the project from the clone";
            return Ok(Some(refusal(&format!("they read {}", file.display()), fix)));
        }
    }
    Ok(None)
}

/// Whether the traces have code of the clone's copy of one of the user's packages.
fn has_run_in_clone(sandbox: &Sandbox<'_>, view: &View<'_>, package: &Path) -> Result<bool> {
    let Some((traces, copy)) = view.graph.layers().last().zip(sandbox.counterpart(package)) else {
        return Ok(false);
    };
    let copy = paths::relative(&sandbox.root, &copy);
    let is_code = |id: &&str| {
        let symbol = ids::symbol_of(id);
        Path::new(ids::path_of(id)).starts_with(&copy)
            && !symbol.is_empty()
            && !probes::is_probe(id)
    };
    Ok(traces.ids_with_prefix(&copy)?.iter().any(is_code))
}
