//! Analyses sources as two git revisions have them, so that only the symbols that differ count.

use std::collections::BTreeMap;

use rayon::prelude::*;
use testwake_scan::python::{self, Facts, Linked, ids};

use super::scan::{self, Scan, in_parallel, is_source};
use super::snapshot::Delta;
use crate::{Result, Workspace};

/// The content of each changed path on one side, or `None` where it is absent.
pub(crate) type Texts<'d> = Vec<(&'d str, Option<Vec<u8>>)>;

impl Workspace {
    /// Links the working tree twice, with the changed files as each side has them.
    pub(crate) fn add_revised_symbols(
        &self,
        delta: &mut Delta,
        scan: &Scan,
        old: &Texts<'_>,
        new: &Texts<'_>,
    ) -> Result<()> {
        in_parallel(|| {
            let load = |it: &'_ scan::SourceFile| Ok((it.path.clone(), self.page(it.facts)?));
            let today: BTreeMap<String, Facts> =
                scan.files.par_iter().map(load).collect::<Result<_>>()?;
            let [(old_paths, old), (new_paths, new)] =
                [old, new].map(|texts| link_with(&today, texts));
            let units = |paths: &[String], linked: &'_ Linked, path: &String| {
                paths
                    .binary_search(path)
                    .map(|at| linked.files[at].units.clone())
                    .unwrap_or_default()
            };
            for path in new_paths
                .iter()
                .chain(old_paths.iter().filter(|it| new_paths.binary_search(it).is_err()))
            {
                delta.add_symbols(
                    path,
                    &units(&old_paths, &old, path),
                    &units(&new_paths, &new, path),
                );
            }
            delta.units.extend((old.hooks != new.hooks).then(|| ids::HOOKS.to_owned()));
            Ok(())
        })?
    }
}

fn link_with(today: &BTreeMap<String, Facts>, texts: &Texts<'_>) -> (Vec<String>, Linked) {
    let sources = texts.par_iter().filter(|(path, _)| is_source(path));
    let replaced: Vec<_> =
        sources.map(|(path, text)| (*path, text.as_deref().map(python::extract))).collect();
    let mut files: BTreeMap<&str, &Facts> =
        today.iter().map(|(path, facts)| (path.as_str(), facts)).collect();
    for (path, facts) in &replaced {
        match facts {
            Some(facts) => files.insert(path, facts),
            None => files.remove(path),
        };
    }
    (files.keys().map(|&path| path.to_owned()).collect(), scan::link(files.into_iter()))
}
