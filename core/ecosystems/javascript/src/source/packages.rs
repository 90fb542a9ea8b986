//! Fingerprints of installed npm packages, read from the disk with no Node.
//!
//! A package's fingerprint is its `package.json`, with those of all that it requires. The files that
//! a test loads from it are probes of their own, so an edit under the same version counts too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use testwake_graph::Digest;
use testwake_project::paths::{self, RealPath};
use testwake_project::probes::Environment;
use testwake_project::without_pnpm_folders;

use crate::analysis::package_name;

const FOLDER: &str = "node_modules";

/// The packages in one `node_modules`, and whether each is a link.
type Listing = Arc<FxHashMap<String, bool>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    dependencies: BTreeMap<String, IgnoredAny>,
    optional_dependencies: BTreeMap<String, IgnoredAny>,
    peer_dependencies: BTreeMap<String, IgnoredAny>,
}

struct Package {
    folder: PathBuf,
    /// Its manifest's hash and what it requires, once it has been read.
    read: Option<(Digest, Vec<usize>)>,
}

#[derive(Default)]
struct Known {
    listings: FxHashMap<PathBuf, Listing>,
    numbers: FxHashMap<PathBuf, usize>,
    packages: Vec<Package>,
}

pub struct NodeModules {
    root: PathBuf,
    /// The project's packages, and the folders above it.
    bases: Vec<PathBuf>,
    known: Mutex<Known>,
}

/// The folder of the package that `path` is in, and the name that it is installed under.
pub fn package_of(path: &str) -> Option<(&str, &str)> {
    let at =
        path.rmatch_indices("node_modules/").find(|it| it.0 == 0 || path[..it.0].ends_with('/'));
    let start = at?.0 + FOLDER.len() + 1;
    let name = package_name(&path[start..]);
    Some((&path[..start + name.len()], name))
}

fn list(folder: &Path, scope: &str, names: &mut FxHashMap<String, bool>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if scope.is_empty() && name.starts_with('@') {
            list(&entry.path(), &format!("{name}/"), names);
        } else {
            names
                .insert([scope, &name].concat(), entry.file_type().is_ok_and(|it| it.is_symlink()));
        }
    }
}

impl Known {
    fn listing(&mut self, base: &Path) -> Listing {
        if let Some(listing) = self.listings.get(base) {
            return listing.clone();
        }
        let mut names = FxHashMap::default();
        if !base.ends_with(FOLDER) {
            list(&base.join(FOLDER), "", &mut names);
        }
        self.listings.entry(base.to_owned()).or_insert(Arc::new(names)).clone()
    }

    fn number(&mut self, folder: PathBuf) -> usize {
        *self.numbers.entry(folder).or_insert_with_key(|folder| {
            self.packages.push(Package { folder: folder.clone(), read: None });
            self.packages.len() - 1
        })
    }

    /// The package that is installed as `name` right in `base`.
    fn installed(&mut self, base: &Path, name: &str) -> Option<usize> {
        let (is_link, folder) = (*self.listing(base).get(name)?, base.join(FOLDER).join(name));
        Some(self.number(if is_link { folder.real_path().ok()? } else { folder }))
    }

    fn read(&mut self, package: usize) -> &(Digest, Vec<usize>) {
        if self.packages[package].read.is_none() {
            let folder = self.packages[package].folder.clone();
            let bytes = std::fs::read(folder.join("package.json")).unwrap_or_default();
            let it: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
            let names = [it.dependencies, it.optional_dependencies, it.peer_dependencies];
            let required = names
                .iter()
                .flat_map(BTreeMap::keys)
                .filter_map(|name| folder.ancestors().find_map(|base| self.installed(base, name)));
            let required = required.collect();
            // pnpm names a folder after the commit or the patch, which a manifest does not tell.
            let mut below = folder.iter().skip_while(|it| *it != ".pnpm");
            let digest = Digest::of_value(&(bytes, below.nth(1).map(|it| it.to_string_lossy())));
            self.packages[package].read = Some((digest, required));
        }
        self.packages[package].read.as_ref().expect("it was just read")
    }
}

impl NodeModules {
    /// `folders` are those of the project's packages.
    pub fn new<'f>(root: &Path, folders: impl Iterator<Item = &'f str>) -> Self {
        let own = folders.map(|it| paths::tidy(&root.join(it)));
        let bases: BTreeSet<PathBuf> = own.chain(root.ancestors().map(Path::to_owned)).collect();
        let bases = bases.into_iter().filter(|it| it.join(FOLDER).is_dir()).collect();
        Self { root: root.to_owned(), bases, known: Mutex::default() }
    }

    /// The links to the project's own packages, each with its target.
    pub fn links(&self) -> Vec<(String, String)> {
        let mut links = Vec::new();
        for base in self.bases.iter().filter(|it| it.starts_with(&self.root)) {
            let listing = self.known.lock().listing(base);
            for link in listing.iter().filter(|it| *it.1).map(|it| base.join(FOLDER).join(it.0)) {
                let Ok(target) = link.real_path() else { continue };
                let target = paths::relative(&self.root, &target);
                if !target.split('/').any(|part| part == FOLDER || part == "..") {
                    links.push((paths::relative(&self.root, &link), target));
                }
            }
        }
        links.sort_unstable();
        links
    }

    /// Takes a name, which stands for every copy that the project can import, or a package's folder.
    pub fn fingerprint(&self, name: &str) -> Digest {
        let known = &mut *self.known.lock();
        let mut wanted: Vec<usize> = match package_of(name) {
            Some(_) => vec![known.number(paths::tidy(&self.root.join(name)))],
            None => self.bases.iter().filter_map(|base| known.installed(base, name)).collect(),
        };
        let mut digests: Vec<Digest> = wanted.iter().map(|&it| known.read(it).0).collect();
        let (copies, mut seen) = (digests.len(), FxHashSet::from_iter(wanted.iter().copied()));
        while let Some(package) = wanted.pop() {
            let (digest, required) = known.read(package);
            digests.push(*digest);
            wanted.extend(required.iter().filter(|&&it| seen.insert(it)));
        }
        digests[copies..].sort_unstable();
        Digest::of_value(&digests)
    }

    /// Where each copy of a package really is.
    pub fn folders(&self, name: &str) -> Vec<PathBuf> {
        let mut known = self.known.lock();
        let found = self.bases.iter().filter(|base| known.listing(base).contains_key(name));
        found.filter_map(|base| base.join(FOLDER).join(name).real_path().ok()).collect()
    }
}

/// Whether npm, pnpm or Yarn sets this variable for the scripts that it starts.
pub fn is_managers_variable(name: &str) -> bool {
    const NAMES: [&str; 7] =
        ["PATH", "NODE", "NODE_PATH", "INIT_CWD", "COLOR", "EDITOR", "PROJECT_CWD"];
    const PREFIXES: [&str; 3] = ["npm_", "PNPM_", "BERRY_"];
    NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The fingerprint of `NODE_PATH`, which is the same for every program that pnpm starts.
pub fn module_path(environment: &Environment) -> Digest {
    let value = environment.get("NODE_PATH").map_or("", String::as_str);
    Digest::of(without_pnpm_folders(value).as_bytes())
}
