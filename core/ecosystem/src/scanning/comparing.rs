//! Analyses sources as two git revisions have them, so that only the symbols that differ count.

use std::collections::BTreeMap;

use rayon::prelude::*;
use testwake_model::{Result, Units, changed_symbols, ids};
use testwake_project::Project;
use testwake_project::parallel::in_parallel;

use super::analysis::{Analysis, Scan, SourceFile};

/// The content of each changed path on one side, or `None` where it is absent.
pub type Texts<'d> = Vec<(&'d str, Option<Vec<u8>>)>;

/// The facts of the changed sources on one side.
type Replaced<'d, F> = Vec<(&'d str, Option<F>)>;

/// The units of some sources, and those that belong to none.
type Side = (BTreeMap<String, Units>, Units);

/// The units that differ between two sides. It links the scanned tree twice, with the changed files
/// as each side has them.
pub fn changed_between<A: Analysis>(
    project: &Project,
    scan: &Scan,
    texts: [(A, &Texts<'_>); 2],
) -> Result<Vec<String>> {
    let [(old, old_global), (new, new_global)] = sides(project, scan, texts)?;
    let mut changed = Vec::from_iter(changed_symbols(&old_global, &new_global).map(str::to_owned));
    for path in new.keys().chain(old.keys().filter(|path| !new.contains_key(*path))) {
        let [old, new] = [&old, &new].map(|side| side.get(path).map_or(&[][..], Vec::as_slice));
        changed.extend(changed_symbols(old, new).map(|symbol| ids::unit(path, symbol)));
    }
    Ok(changed)
}

fn sides<A: Analysis>(
    project: &Project,
    scan: &Scan,
    [old, new]: [(A, &Texts<'_>); 2],
) -> Result<[Side; 2]> {
    in_parallel(|| {
        let sides = [&old, &new].map(|(analysis, texts)| {
            let sources = texts.par_iter().filter(|(path, _)| A::is_source(path));
            let extract = |path, text: Option<&[u8]>| text.map(|it| A::extract(path, it));
            let replaced = sources.map(|(path, text)| (*path, extract(path, text.as_deref())));
            (analysis, replaced.collect::<Replaced<'_, A::Facts>>())
        });
        let [old, new] = sides.each_ref().map(|(it, files)| revised(project, *it, scan, files));
        if let (Some(old), Some(new)) = (old?, new?) {
            let side = |own: &BTreeMap<u32, Units>| {
                let units = old.keys().chain(new.keys()).map(|at| {
                    let today = &scan.files[*at as usize];
                    let units = own.get(at).cloned().map_or_else(|| project.page(today.units), Ok);
                    Ok((today.path.clone(), units?))
                });
                units.collect::<Result<_>>().map(|units| (units, scan.global_units.clone()))
            };
            return Ok([side(&old)?, side(&new)?]);
        }
        let load = |it: &'_ SourceFile| Ok((it.path.clone(), project.page(it.facts)?));
        let today: BTreeMap<String, A::Facts> =
            scan.files.par_iter().map(load).collect::<Result<_>>()?;
        Ok(sides.map(|(analysis, replaced)| link_with(analysis, &today, &replaced)))
    })?
}

/// The units that differ from today's, if they follow without a whole link.
fn revised<A: Analysis>(
    project: &Project,
    analysis: &A,
    scan: &Scan,
    replaced: &Replaced<'_, A::Facts>,
) -> Result<Option<BTreeMap<u32, Units>>> {
    let edits = replaced.iter().map(|(path, facts)| scan.place(path).zip(facts.as_ref()));
    match edits.collect() {
        Some(edits) if A::REVISES && analysis.inputs() == scan.inputs => {
            Ok(analysis.revision(project, scan, &edits)?.map(|it| it.units))
        }
        _ => Ok(None),
    }
}

fn link_with<A: Analysis>(
    analysis: &A,
    today: &BTreeMap<String, A::Facts>,
    replaced: &Replaced<'_, A::Facts>,
) -> Side {
    let mut files: BTreeMap<&str, &A::Facts> =
        today.iter().map(|(path, facts)| (path.as_str(), facts)).collect();
    for (path, facts) in replaced {
        match facts {
            Some(facts) => files.insert(path, facts),
            None => files.remove(path),
        };
    }
    let sources = Vec::from_iter(files);
    let linked = analysis.link(&sources);
    let units = sources.iter().zip(linked.files).map(|(it, file)| (it.0.to_owned(), file.units));
    (units.collect(), linked.global_units)
}
