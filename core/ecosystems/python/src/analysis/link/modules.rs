//! Which files a module name can mean.
//!
//! The answer depends on the file tree alone, and not on `sys.path`, so that fingerprints are the
//! same however pytest is started. Any folder that is not a package may be on the path. Where that
//! gives several candidates, all of them count.

use rustc_hash::FxHashMap;

use crate::analysis::facts::Import;
use crate::analysis::vocabulary;

/// With more candidates than this, only those near the importer count.
const MANY: usize = 8;

/// A folder, a file without its suffix, or both.
#[derive(Default)]
pub(super) struct Module<'a> {
    pub parent: Option<u32>,
    pub children: FxHashMap<&'a str, u32>,
    pub files: Vec<u32>,
    /// The `__init__.py` among its files.
    pub package: Option<u32>,
}

/// What an import statement names.
#[derive(Default)]
pub(super) struct Imported<'a> {
    pub modules: Vec<u32>,
    /// Their top-level packages.
    pub tops: Vec<u32>,
    /// The first name of an absolute import.
    pub top: Option<&'a str>,
}

impl<'a> Imported<'a> {
    /// The installed module that it could also be.
    pub fn package(&self) -> Option<&'a str> {
        self.top.filter(|top| !vocabulary::is_standard_library(top))
    }
}

pub(super) struct Modules<'a> {
    /// The root comes first.
    pub all: Vec<Module<'a>>,
    pub of_file: Vec<u32>,
    by_name: FxHashMap<&'a str, Vec<u32>>,
}

impl<'a> Modules<'a> {
    pub fn new(paths: impl Iterator<Item = &'a str>) -> Self {
        let all = vec![Module::default()];
        let mut this = Self { all, of_file: Vec::new(), by_name: FxHashMap::default() };
        for (file, path) in (0..).zip(paths) {
            let is_package = vocabulary::file_name(path) == "__init__.py";
            let stem = path.strip_suffix(if is_package { "__init__.py" } else { ".py" });
            let names = stem.unwrap_or(path).split('/').filter(|name| !name.is_empty());
            let module = names.fold(0, |parent, name| this.child_or_new(parent, name));
            this.all[module as usize].files.push(file);
            if is_package {
                this.all[module as usize].package = Some(file);
            }
            this.of_file.push(module);
        }
        this
    }

    pub fn get(&self, module: u32) -> &Module<'a> {
        &self.all[module as usize]
    }

    /// The `__init__.py` that runs before `file` does.
    pub fn parent_package(&self, file: u32) -> Option<u32> {
        self.ancestors(self.of_file[file as usize]).skip(1).find_map(|it| self.get(it).package)
    }

    pub fn resolve(&self, file: u32, import: &'a Import) -> Imported<'a> {
        let mut names = import.module.split('.').filter(|name| !name.is_empty());
        let descend = |start: u32, mut names: std::iter::Filter<_, _>| {
            names.try_fold(start, |at, name: &str| self.get(at).children.get(name).copied())
        };
        if import.level > 0 {
            let own = self.of_file[file as usize];
            let up = import.level as usize - usize::from(self.get(own).package == Some(file));
            let found = self.ancestors(own).nth(up).and_then(|start| descend(start, names));
            return Imported { modules: found.into_iter().collect(), ..Imported::default() };
        }
        let top = names.next();
        let candidates = top.map(|top| self.top_level(file, top)).unwrap_or_default().into_iter();
        let (tops, modules) =
            candidates.filter_map(|top| Some((top, descend(top, names.clone())?))).unzip();
        Imported { modules, tops, top }
    }

    /// The modules that `import name` in `file` could load.
    pub fn top_level(&self, file: u32, name: &str) -> Vec<u32> {
        let Some(named) = self.by_name.get(name) else { return Vec::new() };
        let parent = |module: u32| self.get(module).parent.unwrap_or_default();
        let source = self.all[0].children.get("src").copied();
        let near = |&module: &u32| {
            Some(parent(module)) == source
                || self.ancestors(self.of_file[file as usize]).any(|it| it == parent(module))
        };
        let on_path =
            |&module: &u32| parent(module) == 0 || self.get(parent(module)).package.is_none();
        let mut found: Vec<u32> = named.iter().copied().filter(on_path).collect();
        if vocabulary::is_standard_library(name) {
            found.retain(|module| near(module) && !self.get(*module).files.is_empty());
        } else if found.is_empty() {
            // A script's own folder is on the path even if it is a package. Anything further off
            // is more likely a namesake of an installed package, and a trace will tell.
            found.extend(named.iter().copied().filter(near));
        } else if found.len() > MANY && found.iter().any(near) {
            found.retain(near);
        }
        found
    }

    /// `module`, then each folder above it.
    fn ancestors(&self, module: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(module), |&it| self.get(it).parent)
    }

    fn child_or_new(&mut self, parent: u32, name: &'a str) -> u32 {
        let next = self.all.len() as u32;
        let child = *self.all[parent as usize].children.entry(name).or_insert(next);
        if child == next {
            self.all.push(Module { parent: Some(parent), ..Module::default() });
            self.by_name.entry(name).or_default().push(child);
        }
        child
    }
}
