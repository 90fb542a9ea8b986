//! Drafts rules from the graph and the recorded evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_graph::{Provenance, path_of};

use super::{DraftRule, DraftRules};
use crate::sources::probes::ANY_FILE;
use crate::view::View;
use crate::{Error, Result, Workspace, paths};

impl Workspace {
    /// A rule for each folder that has files which tests depend on and no rule matches. Nothing is
    /// written: a rule takes away the fallback's cover, so a person must review it.
    pub fn suggest_rules(&self, manifest: Option<&Path>) -> Result<DraftRules> {
        let policy = self.policy(manifest);
        policy.problem.clone().map_or(Ok(()), |problem| Err(Error::InvalidManifest(problem)))?;
        let paths = self.paths()?;
        self.with_detected(&policy, |view| {
            let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
            for path in paths.iter().filter(|it| policy.manifest.review(it).rules.is_empty()) {
                folders
                    .entry(paths::folders_of(path).next().unwrap_or("."))
                    .or_default()
                    .push(path);
            }
            let mut taken: BTreeSet<String> =
                policy.manifest.rules.iter().map(|it| it.id.0.clone()).collect();
            let mut rules = Vec::new();
            for (folder, files) in folders {
                let Some(mut rule) = view.draft(folder, &files)? else { continue };
                let stem = rule.id.clone();
                for number in 2.. {
                    if taken.insert(rule.id.clone()) {
                        break;
                    }
                    rule.id = format!("{stem}-{number}");
                }
                rules.push(rule);
            }
            Ok(DraftRules { version: 1, rules })
        })
    }
}

impl View<'_> {
    fn draft(&self, folder: &str, files: &[&str]) -> Result<Option<DraftRule>> {
        let (mut units, mut known) = (Vec::new(), BTreeSet::new());
        for (layer, &file) in
            self.graph.layers().iter().flat_map(|layer| files.iter().map(move |it| (layer, it)))
        {
            let ids = layer.ids_of_path(file)?;
            known.extend((!ids.is_empty()).then_some(file));
            units.extend(ids);
        }
        if Provenance::derive(&self.graph, &units)?.tests().next().is_none() {
            return Ok(None);
        }
        // A rule stops tests with unknown inputs from running by themselves, so it must name them.
        let provenance = Provenance::derive(&self.graph, units.into_iter().chain([ANY_FILE]))?;
        let reached: BTreeSet<&str> = provenance.tests().map(|(_, it)| it.id()).collect();
        // A trace is finer than a rule should be, so a traced test is named by its file.
        let named = |id: &&str| {
            if self.traced.is_some() { path_of(id).to_owned() } else { (*id).to_owned() }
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
            rationale: format!(
                "Draft: {} of {} tests depend on these files.",
                reached.len(),
                self.tests_known()?
            ),
        }))
    }
}
