//! Brings a stored scan up to date with a few edits, at a cost that follows the edits.
//!
//! The scan that is stored stays as it is, and each call revises it anew. So revisions never pile
//! up, and undoing an edit gives back the same graph.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use testwake_graph::{Digest, Page, path_of};
use testwake_model::{Result, Units, differing, ids};
use testwake_project::Project;
use testwake_project::parallel::in_parallel;
use testwake_project::tree::TreeFile;

use super::analysis::{Analysis, Relinked, Revision, Scan, SourceFile};
use super::linking::{analyse, head, keep, static_layer};

/// Up to this many edited sources are parsed again by each call, which costs less than storing the
/// whole scan anew.
const REVISED_IN_PASSING: usize = 16;

fn borrowed(edges: &[(String, String)]) -> Vec<(&str, &str)> {
    edges.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect()
}

/// Gives `scan` a place for each new source; false if it then still differs from `sources`, as
/// when one is gone.
pub(super) fn make_room<A: Analysis>(scan: &mut Scan, sources: &[&mut TreeFile]) -> bool {
    let count = sources.len().saturating_sub(scan.files.len());
    if A::REVISES && (1..=REVISED_IN_PASSING).contains(&count) {
        let paths = sources.iter().map(|file| &file.path).filter(|path| scan.place(path).is_none());
        let new = paths.map(|path| SourceFile { path: path.clone(), ..SourceFile::default() });
        scan.files.extend(Vec::from_iter(new));
        scan.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
    sources.iter().map(|file| &file.path).eq(scan.files.iter().map(|file| &file.path))
}

/// Revises a scan of the same paths; false if the edits need a whole link.
pub(super) fn revise<A: Analysis>(
    project: &Project,
    runner: &str,
    analysis: &A,
    scan: &mut Scan,
    sources: &mut [&mut TreeFile],
) -> Result<bool> {
    let numbered = (0..).zip(sources);
    let mut edited: Vec<(u32, _)> =
        numbered.filter(|(at, new)| scan.files[*at as usize].content != new.content).collect();
    if edited.is_empty() || !A::REVISES {
        return Ok(edited.is_empty());
    }
    let (analysed, revision) = in_parallel(|| -> Result<_> {
        let analysed =
            edited.par_iter_mut().map(|(at, it)| Ok((*at, analyse::<A>(project, it, None)?)));
        let analysed = analysed.collect::<Result<Vec<_>>>()?;
        let edits = analysed.iter().map(|(at, it)| (*at, &it.facts)).collect();
        let revision = analysis.revision(project, scan, &edits)?;
        Ok((analysed, revision))
    })??;
    let in_passing = analysed.len() <= REVISED_IN_PASSING;
    let Some(Revision { mut units, relinked }) =
        revision.filter(|it| in_passing || it.relinked.is_none())
    else {
        return Ok(false);
    };

    let mut pages = Vec::new();
    relinked.map(|it| patch(project, scan, it, &mut units, &mut pages)).transpose()?;
    for (at, units) in units {
        let page = Page::encode(&units, Vec::new());
        scan.files[at as usize].units = page.digest;
        pages.push(page);
    }
    scan.parsed = analysed.len();
    for (at, new) in analysed {
        let file = &mut scan.files[at as usize];
        (file.content, file.facts, file.error) = (new.content, new.digest, A::error(&new.facts));
        pages.extend(new.page);
    }
    match in_passing {
        true => pin::<A>(project, runner, scan, &pages)?,
        false => keep::<A>(project, runner, scan, &pages)?,
    }
    Ok(true)
}

/// Trims the scan's layer, and puts the new edges in a second one.
fn patch(
    project: &Project,
    scan: &mut Scan,
    Relinked { index, links, added, removed, packages }: Relinked,
    units: &mut BTreeMap<u32, Units>,
    pages: &mut Vec<Page>,
) -> Result<()> {
    let mut gone = Vec::new();
    for (&at, new) in units.iter() {
        let file = &scan.files[at as usize];
        let old = file.read_units(project)?;
        let lost = differing(&old, new, |it| &it.0).filter(|it| it.1.is_none());
        gone.extend(lost.filter_map(|it| Some(ids::unit(&file.path, &it.0?.0))));
    }
    let (layer, added) = (project.layer(scan.layer)?, borrowed(&added));
    let gone: Vec<&str> = gone.iter().map(String::as_str).collect();
    let (trimmed, bare) = layer.without(&borrowed(&removed), &gone)?;
    // A whole link would not have made a unit that nothing depends on any more.
    let needed: FxHashSet<&str> = added.iter().map(|it| it.1).collect();
    for id in bare.into_iter().filter(|it| !needed.contains(it)) {
        let path = path_of(id);
        let Some((at, symbol)) = scan.place(path).zip(id.get(path.len() + 2..)) else {
            continue;
        };
        let mut left =
            units.remove(&at).map_or_else(|| project.page(scan.files[at as usize].units), Ok)?;
        left.retain(|it| it.0 != symbol);
        units.insert(at, left);
    }
    let further = static_layer(
        added.iter().flat_map(|&(from, to)| [from, to]),
        (0..added.len() as u32).map(|at| (2 * at, 2 * at + 1)),
        None,
    );
    (scan.layer, scan.further_layer) = (trimmed.root, Some(further.root));
    scan.index = Some(index.digest);
    scan.packages.extend(packages);
    scan.packages.sort_unstable();
    scan.packages.dedup();
    pages.extend(trimmed.pages.into_iter().chain(further.pages).chain([index]));
    for (at, page) in links {
        scan.files[at as usize].links = page.digest;
        pages.push(page);
    }
    Ok(())
}

/// Stores the pages that a revision adds to the stored scan.
fn pin<A: Analysis>(
    project: &Project,
    runner: &str,
    scan: &mut Scan,
    pages: &[Page],
) -> Result<()> {
    let children: Vec<Digest> = pages.iter().map(|it| it.digest).chain([scan.page]).collect();
    let (pin, name) = (
        Page::encode(&children, children.clone()),
        project.key(&(head::<A>(runner).1 + " revised")),
    );
    scan.page = pin.digest;
    let store = project.store()?;
    if store.head(&name)? != Some(pin.digest) {
        store.write(|writer| {
            writer.put(pages.iter().chain([&pin]))?;
            writer.set_head(&name, pin.digest)
        })?;
    }
    Ok(())
}
