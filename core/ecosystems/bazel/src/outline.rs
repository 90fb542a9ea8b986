//! The main repository in one state, reduced to what two states are compared by.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_project::{Project, Setting};

use crate::targets::{Kind, Target, Targets};
use crate::{labels, listing};

/// Depends on every toolchain and platform, and changes when one comes or goes.
pub(crate) const TOOLCHAINS: &str = "<toolchains>";

const RECENT: Setting = Setting::of_suite("bazel outlines");
const OUTLINES_KEPT: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub definitions: BTreeMap<String, u64>,
    /// The BUILD files, what they load, and what their rules read. A file that is only exported is
    /// left out, since it may be there for a repository rule.
    pub files: BTreeSet<String>,
}

pub(crate) fn short(digest: Digest) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| digest.0[index]))
}

/// The files behind the label of a source, which may be a folder.
pub(crate) fn files_of(root: &Path, path: String) -> Vec<String> {
    if root.join(&path).is_dir() { listing::files_below(root, &path) } else { vec![path] }
}

/// The main repository's targets that toolchain resolution can choose with no edge to show it.
pub(crate) fn toolchains(targets: &Targets) -> Vec<&str> {
    let found =
        targets.rules().filter(|(_, rule)| matches!(&*rule.class, "toolchain" | "platform"));
    found.map(|(label, _)| label).filter(|label| labels::in_main(label).is_some()).collect()
}

fn is_file(target: &Target) -> bool {
    matches!(target.kind, Kind::Source(_) | Kind::Package { .. })
}

impl Outline {
    pub fn of(root: &Path, targets: &Targets) -> Self {
        let (mut this, tests) = (Self::default(), targets.tests());
        for (label, target) in
            targets.0.iter().filter(|(label, _)| labels::in_main(label).is_some())
        {
            if let Kind::Package { loads, .. } = &target.kind {
                this.files
                    .extend(loads.iter().chain([label]).filter_map(|loaded| labels::path(loaded)));
            }
            if is_file(target) {
                continue;
            }
            // A file's node is its path, so what its label stands for is part of its reader.
            let mut sources = Vec::new();
            for input in &target.inputs {
                let source = targets.0.get(input).filter(|source| is_file(source));
                let Some((source, path)) = source.zip(labels::path(input)) else { continue };
                let package = |label| labels::in_main(label).map(|(name, _)| name);
                let visibility = (package(input) != package(label)).then_some(source.definition);
                let files = files_of(root, path);
                sources.push((visibility, Digest::of_value(&files)));
                this.files.extend(files);
            }
            let whole = (target.definition, sources, tests.contains(label.as_str()));
            this.definitions.insert(label.clone(), short(Digest::of_value(&whole)));
        }
        this.definitions.insert(TOOLCHAINS.into(), short(Digest::of_value(&toolchains(targets))));
        this
    }

    /// The targets that came, went or are defined otherwise.
    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        let labels = self.definitions.keys().chain(other.definitions.keys());
        labels
            .filter(|&label| self.definitions.get(label) != other.definitions.get(label))
            .cloned()
            .collect()
    }
}

fn recent(project: &Project) -> Result<Vec<(Digest, Outline)>> {
    Ok(project.setting(RECENT)?.unwrap_or_default())
}

pub(crate) fn kept(project: &Project, key: Digest) -> Result<Option<Outline>> {
    Ok(recent(project)?.into_iter().find(|(other, _)| *other == key).map(|(_, outline)| outline))
}

/// Recent outlines are kept, so that Bazel is seldom asked about a base twice.
pub(crate) fn keep(project: &Project, key: Digest, outline: &Outline) -> Result<()> {
    let mut recent = recent(project)?;
    recent.retain(|(other, _)| *other != key);
    recent.insert(0, (key, outline.clone()));
    recent.truncate(OUTLINES_KEPT);
    project.set(RECENT, &recent)
}
