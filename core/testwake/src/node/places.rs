//! Sorts the paths that a trace names by what can be learnt of them later.

use std::path::Path;
use std::rc::Rc;

use super::packages::package_of;
use crate::paths;
use crate::workspace::STATE_FOLDER;

const KERNEL: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];

#[derive(Clone)]
pub(super) enum Place {
    /// In the project, or beside it.
    Own(Rc<str>),
    /// In the installed package that is this unit.
    Package(u32, Rc<str>),
    /// In a cache, a temporary folder or the kernel.
    Fleeting,
}

/// `path` from `root`, unless it is fleeting. `scratch` is a folder in the temporary one.
pub(super) fn lasting_id(root: &Path, scratch: &Path, path: &Path) -> Option<String> {
    let mut id = paths::relative(root, path);
    if id.starts_with("..") || id.contains("node_modules") {
        let real = paths::through_links(path)?;
        id = paths::relative(root, &real);
        let is_outside = !id.contains("node_modules") && !real.starts_with(root);
        let is_kernels = KERNEL.iter().any(|it| real.starts_with(it));
        if is_outside && (is_kernels || is_temporary(root, scratch, &real)) {
            return None;
        }
    }
    let is_cache = match package_of(&id) {
        Some((_, name)) => {
            name.starts_with('.') && (name.contains("cache") || name.contains("vite"))
        }
        None => id.split('/').any(|it| it == STATE_FOLDER || it == "node_modules"),
    };
    (!is_cache).then_some(id)
}

/// A project may itself lie in the temporary folder, with all that belongs to it.
fn is_temporary(root: &Path, scratch: &Path, path: &Path) -> bool {
    let Some(temporary) = scratch.parent().and_then(|it| it.canonicalize().ok()) else {
        return false;
    };
    let top = root.ancestors().find(|it| it.parent() == Some(&temporary));
    path.starts_with(&temporary) && !top.is_some_and(|it| path.starts_with(it))
}
