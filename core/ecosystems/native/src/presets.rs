//! What testwake needs of CMake's presets: their build trees, configurations and variables.
//!
//! CMake reads the same files itself whenever a preset is used, and says what is wrong with them. So a
//! file that cannot be read here only has no presets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use testwake_project::paths;

/// CMake refuses a cycle, so this only ends one.
const DEEPEST: usize = 64;

/// The key under which a configure preset has the index of its file.
const FILE: &str = "<file>";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    include: Vec<String>,
    configure_presets: Vec<Value>,
    test_presets: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Presets {
    source: PathBuf,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    configure: Vec<Value>,
    test: Vec<Value>,
}

/// A preset, and then those that it inherits from, in the order in which they count.
fn lineage<'p>(all: &'p [Value], name: &str) -> Vec<&'p Value> {
    let (mut pending, mut found) = (vec![name], Vec::new());
    while let Some(name) = pending.pop().filter(|_| found.len() < DEEPEST) {
        let Some(preset) = all.iter().find(|preset| preset["name"] == name) else { continue };
        let parents = preset["inherits"]
            .as_array()
            .map_or(std::slice::from_ref(&preset["inherits"]), Vec::as_slice);
        pending.extend(parents.iter().rev().filter_map(Value::as_str));
        found.push(preset);
    }
    found
}

fn field<'p>(all: &'p [Value], name: &str, key: &str) -> Option<&'p str> {
    lineage(all, name).into_iter().find_map(|preset| preset[key].as_str())
}

impl Presets {
    pub fn read(source: &Path) -> Self {
        let mut this = Self { source: source.to_owned(), ..Self::default() };
        let mut pending =
            Vec::from(["CMakePresets.json", "CMakeUserPresets.json"].map(|it| source.join(it)));
        while let Some(path) = pending.pop() {
            let Some(text) =
                std::fs::read_to_string(&path).ok().filter(|_| !this.files.contains(&path))
            else {
                continue;
            };
            let file: File =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            let folder = path.parent().unwrap_or(source);
            pending.extend(
                file.include.iter().map(|name| paths::tidy(&folder.join(this.expand(name, "", 0)))),
            );
            for mut preset in file.configure_presets.into_iter().filter(Value::is_object) {
                preset[FILE] = this.files.len().into();
                this.configure.push(preset);
            }
            this.test.extend(file.test_presets);
            this.files.push(path);
        }
        this
    }

    /// The configure preset of a test preset.
    pub fn configured_by(&self, test: &str) -> Option<&str> {
        field(&self.test, test, "configurePreset")
    }

    pub fn configuration(&self, test: &str) -> Option<&str> {
        field(&self.test, test, "configuration")
    }

    pub fn tree(&self, configure: &str) -> Option<PathBuf> {
        let folder = field(&self.configure, configure, "binaryDir")?;
        Some(paths::tidy(&self.source.join(self.expand(folder, configure, 0))))
    }

    pub fn trees(&self) -> impl Iterator<Item = PathBuf> {
        self.configure.iter().filter_map(|preset| self.tree(preset["name"].as_str()?))
    }

    /// The variables that a build of a configure preset has.
    pub fn environment(&self, configure: &str) -> BTreeMap<&str, String> {
        let lists = lineage(&self.configure, configure)
            .into_iter()
            .filter_map(|it| it["environment"].as_object());
        let names = lists.flat_map(|list| list.keys());
        names.filter_map(|name| Some((&**name, self.variable(configure, name, 0)?))).collect()
    }

    fn variable(&self, configure: &str, name: &str, depth: usize) -> Option<String> {
        let value = lineage(&self.configure, configure)
            .into_iter()
            .find_map(|it| it["environment"].get(name));
        Some(self.expand(value?.as_str().filter(|_| depth < DEEPEST)?, configure, depth + 1))
    }

    fn expand(&self, text: &str, configure: &str, depth: usize) -> String {
        let Some((before, rest)) = text.split_once('$') else { return text.to_owned() };
        let parts =
            rest.split_once('{').and_then(|(space, rest)| Some((space, rest.split_once('}')?)));
        let Some((space @ ("" | "env" | "penv"), (name, after))) = parts else {
            return format!("{before}${}", self.expand(rest, configure, depth));
        };
        let text =
            |path: Option<&Path>| path.unwrap_or(&self.source).to_string_lossy().into_owned();
        let value = match (space, name) {
            ("env", _) => self
                .variable(configure, name, depth)
                .or_else(|| std::env::var(name).ok())
                .unwrap_or_default(),
            ("penv", _) => std::env::var(name).unwrap_or_default(),
            (_, "sourceParentDir") => text(self.source.parent()),
            (_, "sourceDirName") => text(self.source.file_name().map(Path::new)),
            (_, "presetName") => configure.to_owned(),
            (_, "generator") => {
                field(&self.configure, configure, "generator").unwrap_or_default().to_owned()
            }
            (_, "hostSystemName") => host_system().to_owned(),
            (_, "dollar") => "$".into(),
            (_, "pathListSep") => if cfg!(windows) { ";" } else { ":" }.into(),
            (_, "fileDir") => text(self.defining_file(configure).and_then(Path::parent)),
            _ => text(None),
        };
        format!("{before}{value}{}", self.expand(after, configure, depth))
    }

    fn defining_file(&self, configure: &str) -> Option<&Path> {
        let preset = self.configure.iter().find(|preset| preset["name"] == configure)?;
        self.files.get(preset[FILE].as_u64()? as usize).map(PathBuf::as_path)
    }
}

fn host_system() -> &'static str {
    match std::env::consts::OS {
        "macos" => "Darwin",
        "windows" => "Windows",
        "freebsd" => "FreeBSD",
        _ => "Linux",
    }
}
