//! Tells which runner a package uses.

use std::path::{Path, PathBuf};

use serde_json::Value;
use testwake_ecosystem::{Certainty, Detected};
use testwake_policy::Runner;

use crate::source::configuration::MANIFEST;
use crate::source::test_files::{files_below, is_test_file};

/// How many test files are read to tell whether they are for `node:test`.
const SAMPLED: usize = 20;

/// A `package.json` that says only `type` sets the module format of a subfolder.
pub fn is_package(folder: &Path) -> bool {
    let Ok(bytes) = std::fs::read(folder.join(MANIFEST)) else { return false };
    let is_format =
        |fields: serde_json::Map<String, Value>| fields.len() == 1 && fields.contains_key("type");
    let is_installed = folder.iter().any(|name| name == "node_modules");
    !is_installed && !serde_json::from_slice(&bytes).is_ok_and(is_format)
}

/// The file `NAME.config.*` in `folder`.
pub fn configuration_file(folder: &Path, name: &str) -> Option<PathBuf> {
    let extensions = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];
    let files = extensions.map(|extension| folder.join(format!("{name}.config.{extension}")));
    files.into_iter().find(|file| file.is_file())
}

pub fn detect(folder: &Path) -> Option<Detected> {
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(folder.join(MANIFEST)).ok()?).ok()?;
    match named_runner(folder, &manifest) {
        Some(runner) => Some(Detected::new(runner, Certainty::Configured)),
        None => uses_node_test(folder).then(|| Detected::new(Runner::Node, Certainty::Likely)),
    }
}

fn named_runner(folder: &Path, manifest: &Value) -> Option<Runner> {
    let script: Vec<&str> =
        manifest["scripts"]["test"].as_str().unwrap_or_default().split([' ', '/', '=']).collect();
    let find = |is_named: &dyn Fn(&str) -> bool| {
        [Runner::Vitest, Runner::Jest].into_iter().find(|runner| is_named(runner.as_str()))
    };
    let is_configured =
        |name: &str| configuration_file(folder, name).is_some() || manifest.get(name).is_some();
    let is_required = |name: &str| {
        ["devDependencies", "dependencies"].iter().any(|key| manifest[key].get(name).is_some())
    };
    find(&|name| script.contains(&name))
        .or(script.contains(&"--test").then_some(Runner::Node))
        .or_else(|| find(&is_configured))
        .or_else(|| find(&is_required))
}

fn uses_node_test(folder: &Path) -> bool {
    let text = |path: String| std::fs::read_to_string(folder.join(path)).unwrap_or_default();
    let tests = files_below(folder, folder).filter(|path| is_test_file(Runner::Node, path));
    tests.take(SAMPLED).any(|path| text(path).contains("node:test"))
}
