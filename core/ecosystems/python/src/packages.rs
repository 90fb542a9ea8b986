//! Fingerprints of installed Python packages, read from the disk with no interpreter.
//!
//! An installed module's fingerprint is its distribution's version and file hashes, with those of
//! all that it requires. So it is the same on every machine, and a reinstall of edited code under
//! the same version is a change. A module that no distribution owns is hashed file by file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_project::paths::RealPath;
use testwake_project::tree::{Stamp, hash_file, is_litter};
use testwake_project::{Project, Setting};

const CACHE: Setting = Setting::of_suite("distributions");

#[derive(Clone, Serialize, Deserialize)]
struct Distribution {
    /// Its `NAME-VERSION.dist-info` folder. That may hold a variable's value, so it is stored hashed.
    #[serde(skip)]
    folder: PathBuf,
    folder_hash: Digest,
    /// That of the RECORD file there.
    stamp: Stamp,
    name: String,
    files: Digest,
    modules: BTreeSet<String>,
    requires: Vec<String>,
}

#[derive(Default)]
pub struct Packages {
    root: PathBuf,
    /// Each folder of the search path, with its entries.
    folders: Vec<(PathBuf, Vec<String>)>,
    distributions: Vec<Distribution>,
}

/// The name at the start of a requirement or a folder's name, as distributions compare them.
pub fn normal_name(text: &str) -> String {
    let name = text.trim().chars().take_while(|&c| c.is_alphanumeric() || "-_.".contains(c));
    name.map(|c| if c.is_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).collect()
}

fn hash_of(folder: &Path) -> Digest {
    Digest::of(folder.as_os_str().as_encoded_bytes())
}

fn module_of(entry: &str) -> &str {
    entry.split(['/', '.']).next().unwrap_or_default()
}

fn entries(folder: &Path) -> Vec<String> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> =
        listed.map(|it| it.file_name().to_string_lossy().into_owned()).collect();
    names.sort_unstable();
    names
}

impl Distribution {
    fn read(folder: PathBuf, stamp: Stamp) -> Self {
        let text = |name| {
            String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned()
        };
        let (record, metadata) = (text("RECORD"), text("METADATA"));
        // Scripts, bytecode and the installer's notes hold this machine's paths.
        let portable = |line: &&str| {
            !line.starts_with(['.', '/'])
                && !line.starts_with("__editable__")
                && ![".pyc,", ".pth,", ".dist-info/"].iter().any(|it| line.contains(it))
        };
        let files: BTreeSet<&str> =
            record.lines().map(|it| it.trim_start_matches('"')).filter(portable).collect();
        let headers = metadata.lines().take_while(|line| !line.is_empty());
        let required = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
        let title = folder.file_name().unwrap_or_default().to_string_lossy();
        Self {
            name: normal_name(title.split('-').next().unwrap_or_default()),
            files: Digest::of_value(&(&title, &files, text("entry_points.txt"))),
            modules: files.iter().map(|line| module_of(line).to_owned()).collect(),
            // An optional requirement counts once a trace sees it imported.
            requires: required.filter(|it| !it.contains("extra ==")).map(normal_name).collect(),
            folder_hash: hash_of(&folder),
            folder,
            stamp,
        }
    }
}

impl Packages {
    /// `search_path` holds the folders outside the project's sources that imports are found in.
    pub fn read(project: &Project, search_path: &[String]) -> Result<Self> {
        let cached: Vec<Distribution> = project.setting(CACHE)?.unwrap_or_default();
        let mut packages = Self { root: project.root().to_owned(), ..Self::default() };
        for folder in search_path.iter().map(|folder| project.root().join(folder)) {
            let names = entries(&folder);
            for name in names.iter().filter(|name| name.ends_with(".dist-info")) {
                let info = folder.join(name);
                let stamp = info.join("RECORD").metadata().map(|found| Stamp::of(&found)).ok();
                let known = (cached.iter())
                    .find(|old| Some(old.stamp) == stamp && old.folder_hash == hash_of(&info))
                    .map(|old| Distribution { folder: info.clone(), ..old.clone() });
                packages.distributions.push(
                    known.unwrap_or_else(|| Distribution::read(info, stamp.unwrap_or_default())),
                );
            }
            packages.folders.push((folder, names));
        }
        project.set(CACHE, &packages.distributions)?;
        Ok(packages)
    }

    /// The fingerprint of all that importing `name` could find outside the project.
    pub fn module(&self, name: &str) -> Digest {
        let (mut loose, mut wanted) = (Vec::new(), Vec::new());
        for (folder, names) in &self.folders {
            let here = |it: &&Distribution| it.folder.parent() == Some(folder);
            let before = wanted.len();
            wanted.extend(
                self.distributions.iter().filter(here).filter(|it| it.modules.contains(name)),
            );
            let importable = |it: &&String| {
                *it == name && folder.join(it).is_dir()
                    || [".py", ".so", ".pyd"].iter().any(|end| it.ends_with(end))
            };
            let found = names.iter().filter(|it| module_of(it) == name).filter(importable);
            // A folder around the project is the project.
            for path in found.map(|it| folder.join(it)).filter(|_| wanted.len() == before) {
                if !path.real_path().is_ok_and(|it| self.root.starts_with(&it)) {
                    hash_tree(&path, &mut loose, 0);
                }
            }
        }
        // A library that is installed in place has its requirements under its own name.
        if !loose.is_empty() {
            wanted.extend(self.distributions.iter().filter(|it| it.name == normal_name(name)));
        }
        let mut installed = BTreeSet::new();
        while let Some(distribution) = wanted.pop() {
            if installed.insert(distribution.files) {
                wanted.extend(
                    self.distributions.iter().filter(|it| distribution.requires.contains(&it.name)),
                );
            }
        }
        Digest::of_value(&(loose, installed))
    }

    /// The packages and source files on the search path that importing `name` could find.
    pub fn places(&self, name: &str) -> Vec<PathBuf> {
        let entries = [name.to_owned(), format!("{name}.py")];
        let places = self.folders.iter().flat_map(|(folder, names)| {
            entries.iter().filter(|entry| names.contains(entry)).map(|entry| folder.join(entry))
        });
        // As above, a folder around the project is the project.
        places.filter(|place| !self.root.starts_with(place)).collect()
    }

    /// The fingerprint of what a distribution installed, or with `*` of what all did.
    pub fn distribution(&self, name: &str) -> Digest {
        let named = self.distributions.iter().filter(|it| name == "*" || it.name == name);
        Digest::of_value(&named.map(|it| it.files).collect::<BTreeSet<_>>())
    }
}

fn hash_tree(path: &Path, out: &mut Vec<(String, Digest)>, depth: u32) {
    if path.is_file() {
        out.push((
            path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            hash_file(path),
        ));
    } else if depth == 0 || !path.is_symlink() {
        for name in entries(path).iter().filter(|name| !is_litter(name)) {
            hash_tree(&path.join(name), out, depth + 1);
        }
    }
}
