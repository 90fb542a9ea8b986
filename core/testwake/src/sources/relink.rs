//! Analyses sources as two git revisions have them, so that only the symbols that differ count.

use std::collections::BTreeMap;

use rayon::prelude::*;
use testwake_scan::python::ids;

use super::language::{Analysis, Language, Python};
use super::scan::{Scan, SourceFile, in_parallel};
use super::snapshot::{Delta, UnitsPage};
use crate::node::JavaScript;
use crate::present::Present;
use crate::{Result, Workspace};

/// The content of each changed path on one side, or `None` where it is absent.
pub(crate) type Texts<'d> = Vec<(&'d str, Option<Vec<u8>>)>;

/// The facts of the changed sources on one side.
type Replaced<'d, F> = Vec<(&'d str, Option<F>)>;

/// The units of some sources, and the fingerprint of the hooks.
type Side = (BTreeMap<String, UnitsPage>, u64);

impl Workspace {
    /// Links the working tree twice, with the changed files as each side has them.
    pub(crate) fn add_revised_symbols(
        &self,
        delta: &mut Delta,
        present: &Present,
        old: &Texts<'_>,
        new: &Texts<'_>,
    ) -> Result<()> {
        let [(old, old_hooks), (new, new_hooks)] = match present.language() {
            Language::Python if !old.iter().any(|it| Language::Python.is_source(it.0)) => {
                return Ok(());
            }
            Language::Python => self.sides(present, [(Python, old), (Python, new)])?,
            Language::JavaScript => {
                let (today, _) = JavaScript::new(self.root(), &present.tree, &present.context);
                self.sides(present, [old, new].map(|texts| (today.with(texts), texts)))?
            }
        };
        for path in new.keys().chain(old.keys().filter(|it| !new.contains_key(*it))) {
            let [old, new] = [&old, &new].map(|side| side.get(path).map_or(&[][..], Vec::as_slice));
            delta.add_symbols(path, old, new);
        }
        delta.units.extend((old_hooks != new_hooks).then(|| ids::HOOKS.to_owned()));
        Ok(())
    }

    fn sides<A: Analysis>(
        &self,
        present: &Present,
        [old, new]: [(A, &Texts<'_>); 2],
    ) -> Result<[Side; 2]> {
        let (scan, language) = (&present.scan, present.language());
        in_parallel(|| {
            let sides = [&old, &new].map(|(analysis, texts)| {
                let sources = texts.par_iter().filter(|(path, _)| language.is_source(path));
                let extract = |path, text: Option<&[u8]>| text.map(|it| A::extract(path, it));
                let replaced = sources.map(|(path, text)| (*path, extract(path, text.as_deref())));
                (analysis, replaced.collect::<Replaced<'_, A::Facts>>())
            });
            let [old, new] = sides.each_ref().map(|(it, files)| self.revised(*it, scan, files));
            if let (Some(old), Some(new)) = (old?, new?) {
                let side = |own: &BTreeMap<u32, UnitsPage>| {
                    let units = old.keys().chain(new.keys()).map(|at| {
                        let today = &scan.files[*at as usize];
                        let units = own.get(at).cloned().map_or_else(|| self.page(today.units), Ok);
                        Ok((today.path.clone(), units?))
                    });
                    units.collect::<Result<_>>().map(|units| (units, scan.hooks))
                };
                return Ok([side(&old)?, side(&new)?]);
            }
            let load = |it: &'_ SourceFile| Ok((it.path.clone(), self.page(it.facts)?));
            let today: BTreeMap<String, A::Facts> =
                scan.files.par_iter().map(load).collect::<Result<_>>()?;
            Ok(sides.map(|(analysis, replaced)| link_with(analysis, &today, &replaced)))
        })?
    }

    /// The units that differ from today's, if they follow without a whole link.
    fn revised<A: Analysis>(
        &self,
        analysis: &A,
        scan: &Scan,
        replaced: &Replaced<'_, A::Facts>,
    ) -> Result<Option<BTreeMap<u32, UnitsPage>>> {
        let edits = replaced.iter().map(|(path, facts)| scan.place(path).zip(facts.as_ref()));
        match edits.collect() {
            Some(edits) if A::REVISES && analysis.inputs() == scan.inputs => {
                Ok(analysis.revision(self, scan, &edits)?.map(|it| it.units))
            }
            _ => Ok(None),
        }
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
    (units.collect(), linked.hooks)
}
