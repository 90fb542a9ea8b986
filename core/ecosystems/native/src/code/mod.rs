//! The functions and data of a build's programs and shared libraries, as units and edges.
//!
//! | Unit | Stands for |
//! |---|---|
//! | `src/a.c::parse in tool` | A function or a named piece of data in the image `tool` |
//! | `<inline>::…`, `<linked>::…` | The same, for an inline one and any other whose file is not known |
//! | `<start-up>::tool` | All that loading it does, with its libraries and constructors |
//! | `<cases>::tool` | The constructors that only register test cases |
//! | `<exports>::libx.so` | What `dlsym` can find in it, and no trace would show |
//! | `<any code>::tool` | All that it could reach. It stands in for a trace. |

mod joining;
mod loading;
mod outside;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_binary::{Binding, Image, Unit};
use testwake_project::paths;
use testwake_project::tree::Stamp;

pub(crate) use joining::join;
pub(crate) use testwake_model::ids::ANY_CODE;

/// Part of the caches' keys. Raise it when units, fingerprints or patches change.
pub(crate) const VERSION: u32 = 1;

pub(crate) const START_UP: &str = "<start-up>::";
pub(crate) const CASES: &str = "<cases>::";
pub(crate) const EXPORTS: &str = "<exports>::";

/// The programs and shared libraries that tests may use, and that can be split into functions.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Images {
    pub list: Vec<ImageFile>,
    /// The id of each source that was compiled into one.
    pub sources: Vec<String>,
    /// The sources that ask for an unusual alignment of their data, with the greatest.
    pub alignments: BTreeMap<usize, u64>,
    /// The sources that define each global symbol.
    pub definers: BTreeMap<String, Vec<usize>>,
    /// How the checkout and the build tree are spelled, longest first.
    pub folders: Vec<String>,
    pub root: PathBuf,
    pub build: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ImageFile {
    pub path: PathBuf,
    pub stamp: Option<Stamp>,
    /// Its name in ids: its path in the build tree, without a library's version.
    pub label: String,
    /// Its id in the graph of files.
    pub unit: String,
    pub is_program: bool,
    /// The others that it is linked with, directly or not.
    pub libraries: Vec<usize>,
    /// The folders of the libraries from outside the build that it is linked with.
    pub outside_folders: Vec<PathBuf>,
    /// Sorted.
    pub sources: Vec<usize>,
}

impl ImageFile {
    pub fn id(&self, prefix: &str) -> String {
        [prefix, &self.label].concat()
    }
}

/// Gives the units of one image their ids.
pub(crate) struct Namer<'i> {
    images: &'i Images,
    file: &'i ImageFile,
    /// Its sources by their file names; `None` for a name that several have.
    by_name: FxHashMap<&'i str, Option<usize>>,
    /// For each file that its debug information names, the id, if it is the project's.
    debug_files: Vec<Option<String>>,
}

impl<'i> Namer<'i> {
    pub fn new(images: &'i Images, index: usize, image: &Image) -> Self {
        let (file, mut by_name) = (&images.list[index], FxHashMap::default());
        for &source in &file.sources {
            let name = images.sources[source].rsplit(['/', ':']).next().unwrap_or_default();
            by_name.entry(name).and_modify(|known| *known = None).or_insert(Some(source));
        }
        let id = |path: &String| {
            let path = paths::tidy(Path::new(path));
            let is_generated =
                path.starts_with(&images.build) && !images.root.starts_with(&images.build);
            (path.starts_with(&images.root) && !is_generated)
                .then(|| paths::relative(&images.root, &path))
        };
        Self { images, file, by_name, debug_files: image.files.iter().map(id).collect() }
    }

    /// The source whose object alone has a unit.
    pub fn source(&self, unit: &Unit) -> Option<usize> {
        match &unit.binding {
            Binding::Weak => None,
            Binding::Local { file, .. } if !file.is_empty() => {
                self.by_name.get(&**file).copied()?
            }
            Binding::Local { symbol, .. } | Binding::Global { symbol } => {
                // A compiler names the parts that it splits off a function `name.cold`, `name.part.0`.
                let all = self.images.definers.get(symbol.split('.').next()?)?;
                all.iter().copied().find(|source| self.file.sources.binary_search(source).is_ok())
            }
        }
    }

    pub fn id(&self, unit: &Unit) -> String {
        let source = self.source(unit).map(|source| &self.images.sources[source]);
        let path = source.or_else(|| self.debug_files[unit.file? as usize].as_ref());
        let unknown = if matches!(unit.binding, Binding::Weak) { "<inline>" } else { "<linked>" };
        format!("{}::{} in {}", path.map_or(unknown, String::as_str), unit.name, self.file.label)
    }
}
