//! The libraries from outside the build that its images load, such as the C library.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_binary::{Image, Interface, without_version};

use super::ImageFile;

const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/local/lib",
    "/usr/local/lib64",
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/usr/lib",
];

/// The functions that find a symbol by its name.
pub(super) const LOOKUPS: [&str; 2] = ["dlsym", "dlvsym"];

/// These look up only the C library's functions that they wrap.
const SANITIZERS: [&str; 4] = ["libasan.so", "liblsan.so", "libtsan.so", "libubsan.so"];

pub(super) struct Library {
    pub hash: u64,
    /// The symbols that it defines or asks for. An image that defines one takes its place or is called by it.
    pub symbols: FxHashSet<String>,
    /// Whether it may use any symbol of an image.
    pub looks_up: bool,
    needed: Vec<String>,
    folders: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Outside(FxHashMap<Option<PathBuf>, Rc<Library>>);

fn search_folders(file: &Path, search_path: &[String]) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file).to_string_lossy();
    let expanded =
        |folder: &String| folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
    search_path.iter().map(|folder| expanded(folder).into()).collect()
}

impl Library {
    /// One that cannot be found or read may do anything.
    fn read(name: &str, path: Option<&Path>) -> Self {
        let bytes = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
        let Some((path, interface)) = path.zip(Interface::read(&bytes).ok()) else {
            return Self {
                hash,
                symbols: FxHashSet::default(),
                looks_up: true,
                needed: Vec::new(),
                folders: Vec::new(),
            };
        };
        let Interface { exports, imports, needed, search_path } = interface;
        let looks_up = imports.iter().any(|symbol| LOOKUPS.contains(&&**symbol))
            && !SANITIZERS.contains(&without_version(name));
        let symbols = exports.into_iter().chain(imports).collect();
        Self { hash, symbols, looks_up, needed, folders: search_folders(path, &search_path) }
    }
}

impl Outside {
    /// All that an image loads, directly or not, by name. `is_built` tells the build's own libraries.
    pub fn of(
        &mut self,
        file: &ImageFile,
        image: &Image,
        is_built: &dyn Fn(&str) -> bool,
    ) -> BTreeMap<String, Rc<Library>> {
        let mut folders = search_folders(&file.path, &image.search_path);
        folders.extend(file.outside_folders.iter().cloned());
        let (mut pending, mut found) = (image.needed.clone(), BTreeMap::new());
        while let Some(name) = pending.pop() {
            if is_built(&name) || found.contains_key(&name) {
                continue;
            }
            let places = folders.iter().map(PathBuf::as_path).chain(SYSTEM_FOLDERS.map(Path::new));
            let path = places.map(|folder| folder.join(&name)).find(|path| path.is_file());
            let read = |path: &Option<PathBuf>| Rc::new(Library::read(&name, path.as_deref()));
            let library = Rc::clone(self.0.entry(path).or_insert_with_key(read));
            pending.extend(library.needed.iter().cloned());
            folders.extend(library.folders.iter().cloned());
            found.insert(name, library);
        }
        found
    }
}
