//! How far a tsconfig file reaches. Mostly that is its own package, and the files that extend it.

use std::path::PathBuf;

use serde::Deserialize;
use testwake_policy::Runner;
use testwake_project::paths::{self, folder_of};
use testwake_project::{text, tree};

use super::NodeSource;
use super::configuration::{MANIFEST, is_configuration, is_package};
use crate::analysis;

/// The fields that name other files.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tsconfig {
    extends: Option<Bases>,
    files: Vec<String>,
    include: Vec<String>,
    references: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bases {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct Reference {
    path: String,
}

impl Tsconfig {
    fn read(source: &NodeSource, path: &str) -> Option<Self> {
        let bytes = std::fs::read(source.project.root().join(path)).ok()?;
        let mut json = text::decode(&bytes).ok()?.into_owned();
        json_strip_comments::strip(&mut json).ok()?;
        serde_json::from_str(&json).ok()
    }

    fn bases(&self) -> &[String] {
        match &self.extends {
            Some(Bases::One(name)) => std::slice::from_ref(name),
            Some(Bases::Several(names)) => names,
            None => &[],
        }
    }
}

pub fn is_tsconfig(path: &str) -> bool {
    analysis::is_manifest(path) && !is_package(path)
}

/// The files that `name`, which the tsconfig file at `path` extends or refers to, may stand for.
fn find(source: &NodeSource, path: &str, name: &str, is_relative: bool) -> Vec<PathBuf> {
    let places = if is_relative {
        vec![source.project.root().join(folder_of(path)).join(name)]
    } else {
        let package = analysis::package_name(name);
        let within = name[package.len()..].trim_start_matches('/');
        source.packages.folders(package).iter().map(|folder| folder.join(within)).collect()
    };
    let spellings = places
        .iter()
        .map(|place| paths::tidy(place))
        .flat_map(|place| [place.with_added_extension("json"), place.join("tsconfig.json"), place]);
    spellings.filter(|file| file.is_file()).collect()
}

/// The project's files that the tsconfig file at `path` extends through the name of a package. That
/// may map its paths, so all of its tsconfig files count.
pub fn bases_in_packages<'s>(source: &'s NodeSource, path: &str) -> Vec<&'s str> {
    let Some(tsconfig) = Tsconfig::read(source, path) else { return Vec::new() };
    let packages = tsconfig.bases().iter().filter_map(|name| analysis::package_named(name));
    let folders = packages.flat_map(|package| source.packages.folders(package));
    let folders = Vec::from_iter(folders.map(|it| paths::relative(source.project.root(), &it)));
    let is_within =
        |file: &&str| paths::folders_of(file).any(|it| folders.iter().any(|own| own == it));
    source.tsconfigs().filter(is_within).collect()
}

/// The folder of the package that the tsconfig file at `path` is for, if it speaks for no other code.
/// One that a tool cannot read may fail whatever refers to it.
pub fn package_for<'p>(source: &NodeSource, path: &'p str) -> Option<&'p str> {
    // A loader under node:test, and a test of types, can be given any of them.
    let is_found_by_place = source.runner != Runner::Node && !source.settings().type_tests;
    (is_found_by_place && is_configuration(source.runner, path)).then_some(())?;
    let has_manifest =
        |folder: &&str| tree::find(&source.scan.tree, &paths::join(folder, MANIFEST)).is_some();
    let package = paths::folders_of(path).find(has_manifest)?;
    let (tsconfig, root) = (Tsconfig::read(source, path)?, source.project.root());
    let is_inside = |pattern: &String| {
        paths::tidy(&root.join(folder_of(path)).join(pattern)).starts_with(root.join(package))
    };
    let bases = tsconfig.bases().iter().map(|name| find(source, path, name, name.starts_with('.')));
    let references = tsconfig.references.iter().map(|it| find(source, path, &it.path, true));
    (tsconfig.files.iter().chain(&tsconfig.include).all(is_inside)
        && bases.chain(references).all(|files| !files.is_empty()))
    .then_some(package)
}
