//! Tells the files of installed packages from all others.

use std::path::Path;
use std::rc::Rc;

use testwake_model::ids::is_outside;
use testwake_project::paths;

use crate::source::packages::package_of;

#[derive(Clone)]
pub(super) enum Place {
    /// Outside every `node_modules`. The engine decides whether it is an input.
    Plain(Rc<str>),
    /// In the installed package that is this unit.
    Package(u32, Rc<str>),
    /// In a `node_modules` and in no package, as the caches of tools are.
    Cache,
}

const MODULES: &str = "node_modules";

/// `path` from `root`. Links are followed where they lead into the project or into a package.
pub(super) fn resolved(root: &Path, path: &Path) -> String {
    let id = paths::relative(root, path);
    if !is_outside(&id) && !id.contains(MODULES) {
        return id;
    }
    let real = paths::through_links(path).map(|real| paths::relative(root, &real));
    real.filter(|real| id.contains(MODULES) || real.contains(MODULES) || !is_outside(real))
        .unwrap_or(id)
}

pub(super) fn is_cache(id: &str) -> bool {
    match package_of(id) {
        Some((_, name)) => {
            name.starts_with('.') && (name.contains("cache") || name.contains("vite"))
        }
        None => id.split('/').any(|name| name == MODULES),
    }
}
