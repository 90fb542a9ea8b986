//! Files that change what is imported by merely being there, so that no test is seen to read them.

use std::collections::BTreeSet;
use std::path::Path;

use testwake_ecosystem::scanning::Scan;
use testwake_graph::Digest;
use testwake_model::ChangedFile;
use testwake_project::paths;

/// The module that a file is, if Python imports it and analysis cannot read it.
fn compiled_module(name: &str) -> Option<&str> {
    let is_compiled = [".so", ".pyd", ".pyc"].iter().any(|suffix| name.ends_with(suffix));
    name.split('.').next().filter(|_| is_compiled)
}

/// Whether a change to a file of the tree may redirect any import, or load another plugin.
pub fn redirects_imports(file: &ChangedFile) -> bool {
    let folder = paths::folder_of(&file.path);
    file.came_or_went && compiled_module(&file.path).is_some()
        || file.path.ends_with(".pth")
        || folder.ends_with(".dist-info")
}

/// The fingerprint of which sources have a compiled module beside them, whether or not git ignores it.
pub fn compiled_modules(root: &Path, scan: &Scan) -> Digest {
    let folders = BTreeSet::from_iter(scan.files.iter().map(|file| paths::folder_of(&file.path)));
    let mut shadowing = BTreeSet::new();
    for folder in folders {
        for entry in root.join(folder).read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let source = compiled_module(&name).map(|module| format!("{module}.py"));
            if source.is_some_and(|source| scan.file(&paths::join(folder, &source)).is_some()) {
                shadowing.insert(paths::join(folder, &name));
            }
        }
    }
    Digest::of_value(&shadowing)
}
