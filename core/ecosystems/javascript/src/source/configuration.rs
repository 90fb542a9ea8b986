//! The files that say how code is transformed and resolved. Tools read them out of a trace's
//! sight, or only when their cache misses, so they count by name and place.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::value::RawValue;
use testwake_graph::Digest;
use testwake_model::ChangedFile;
use testwake_policy::Runner;
use testwake_project::paths::folder_of;
use testwake_project::tree::{self, TreeFile};

use super::{NodeSource, tsconfig};

/// Ends the id of the configuration that applies in a folder.
pub const FOLDER: &str = "::<configuration>";
/// Ends the id of the fields of a `package.json` that tools read. It is a probe.
pub const FIELDS: &str = "::<fields>";
/// Which modules have a manual mock beside them.
pub const MOCKS: &str = "<manual mocks>";

pub const MANIFEST: &str = "package.json";
const LOCKFILES: [&str; 6] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
];

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_package(path: &str) -> bool {
    name_of(path) == MANIFEST
}

/// Whether probes of the installed packages, and of [`FIELDS`], tell what an edit of it does.
pub fn is_probed(path: &str) -> bool {
    is_package(path) || LOCKFILES.contains(&name_of(path))
}

/// Whether a file configures the tools that handle the code in its folder and below.
pub fn is_configuration(runner: Runner, path: &str) -> bool {
    const ANY: [&str; 5] = ["babel.config.", ".babelrc", ".swcrc", ".browserslistrc", "tsconfig."];
    let own: &[&str] = match runner {
        Runner::Jest => &["jest.config.", "jest-preset."],
        Runner::Vitest => &["vite.config.", "vitest.config.", "postcss.config.", ".postcssrc"],
        _ => &[],
    };
    let name = name_of(path);
    name == "jsconfig.json" || ANY.iter().chain(own).any(|start| name.starts_with(start))
}

/// The hash of a `package.json` without the fields that only people and package managers read.
/// Those for bundlers count only if the runner `may_bundle`, or resolves imports as a bundler does.
pub fn fields(file: &Path, may_bundle: bool) -> Digest {
    const FOR_BUNDLERS: [&str; 5] = ["module", "jsnext:main", "sideEffects", "unpkg", "jsdelivr"];
    const UNREAD: &str = "version description keywords homepage bugs license author contributors \
        funding repository files scripts private publishConfig engines packageManager workspaces \
        dependencies devDependencies peerDependencies peerDependenciesMeta optionalDependencies \
        overrides resolutions pnpm prettier eslintConfig lint-staged";
    let bytes = std::fs::read(file).unwrap_or_default();
    let Ok(mut fields) = serde_json::from_slice::<BTreeMap<String, &RawValue>>(&bytes) else {
        return Digest::of(&bytes);
    };
    fields.retain(|name, _| !UNREAD.split_whitespace().any(|it| it == name));
    fields.retain(|name, _| may_bundle || !FOR_BUNDLERS.contains(&name.as_str()));
    // The text stands for a field, since the order of `exports` and of Jest's mappers matters.
    Digest::of_value(&Vec::from_iter(fields.iter().map(|(name, value)| (name, value.get()))))
}

/// Whether Babel or SWC is set to give decorators their types.
pub fn emits_types(folder: &Path) -> bool {
    let files = folder.read_dir().into_iter().flatten().flatten();
    let mut files =
        files.filter(|it| is_configuration(Runner::Jest, &it.file_name().to_string_lossy()));
    files.any(|file| {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        text.contains("decoratorMetadata") || text.contains("typescript-metadata")
    })
}

/// The unit through which a changed file configures tests, if it is such a file.
pub fn configured_by(source: &NodeSource, file: &ChangedFile) -> Option<String> {
    let (runner, files, path) = (source.runner, &source.scan.tree, file.path.as_str());
    // A source has units of its own, and so has a manifest whose probes were read.
    if file.is_analysed && !file.came_or_went {
        return None;
    }
    let folder = match path.split_once("__mocks__/") {
        Some(_) if !file.came_or_went || runner == Runner::Node => return None,
        Some((folder, name)) if has_module(files, &[folder, name].concat()) => {
            return Some(MOCKS.into());
        }
        // Jest uses the mock of a package unasked.
        Some(_) => ".",
        // Jest finds any package of the project by its name, and refuses a name that two have.
        None if is_package(path) && runner == Runner::Jest && file.came_or_went => ".",
        None if is_package(path) => folder_of(path),
        None if tsconfig::is_tsconfig(path) && !file.came_or_went => {
            tsconfig::package_for(source, path).unwrap_or(".")
        }
        None if is_probed(path) || tsconfig::is_tsconfig(path) => ".",
        None if is_configuration(runner, path) => folder_of(path),
        None => return None,
    };
    Some([folder, FOLDER].concat())
}

fn has_module(files: &[TreeFile], path: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |it| it.0);
    ["js", "jsx", "ts", "tsx", "mjs", "cjs"]
        .iter()
        .any(|extension| tree::find(files, &format!("{stem}.{extension}")).is_some())
}
