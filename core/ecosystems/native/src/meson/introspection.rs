//! Reads the files that `meson introspect` prints. Meson writes them whenever it configures.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testwake_model::{Error, Result};
use testwake_project::paths::{self, RealPath};

use super::Meson;
use crate::tree::{Disk, Test, not_configured, parse_json};
use crate::watching::Launch;

#[derive(Deserialize)]
pub(super) struct About {
    pub meson_version: Version,
    pub directories: Directories,
}

#[derive(Deserialize)]
pub(super) struct Version {
    pub major: u32,
    pub minor: u32,
}

#[derive(Deserialize)]
pub(super) struct Directories {
    pub source: String,
    pub build: String,
}

#[derive(Deserialize)]
struct ProjectInfo {
    descriptive_name: String,
    subproject_dir: Option<String>,
    #[serde(default)]
    subprojects: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Target {
    id: String,
    filename: Vec<String>,
}

#[derive(Deserialize)]
struct Setting {
    name: String,
    value: Value,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    #[serde(skip)]
    pub project: String,
    pub name: String,
    /// Each is `project` or `project:suite`, with `_` for a space in the project's name.
    pub suite: Vec<String>,
    pub cmd: Vec<String>,
    pub workdir: Option<String>,
    env: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    depends: Vec<String>,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

impl Entry {
    pub fn id(&self) -> String {
        format!("{}:{}", self.project, self.name)
    }

    pub fn launch(&self, disk: &Disk) -> Launch {
        let folder = disk.in_build(self.workdir.as_deref().unwrap_or("."));
        Launch {
            test: self.id(),
            command: self.cmd.clone(),
            folder: folder.real_path().unwrap_or(folder),
            environment: self.env.clone(),
        }
    }

    /// The project's name as suites and logs spell it.
    pub fn short_project(&self) -> &str {
        self.suite.first().and_then(|suite| suite.split(':').next()).unwrap_or_default()
    }
}

/// For each test, its settings that are flags or numbers, as text. Introspection leaves some out, such
/// as `should_fail`, so they come from the pickle that `meson test` itself reads.
fn switches(disk: &Disk) -> Result<Vec<String>> {
    use serde_pickle::{DeOptions, Value};
    let file = disk.build.join("meson-private/meson_test_setup.dat");
    let options = DeOptions::new().replace_unresolved_globals().keep_restore_state();
    let tests = serde_pickle::value_from_slice(&disk.read(&file)?.unwrap_or_default(), options);
    let of_test = |test: &Value| {
        let Value::Dict(fields) = test else { return None };
        let plain =
            fields.iter().filter(|(_, value)| matches!(value, Value::Bool(_) | Value::I64(_)));
        Some(plain.map(|(name, value)| format!("{name}={value} ")).collect())
    };
    match tests {
        Ok(Value::List(tests)) => tests.iter().map(of_test).collect(),
        _ => None,
    }
    .ok_or_else(|| Error::Runner(format!("cannot understand {}", file.display())))
}

impl Meson {
    fn introspect<T: DeserializeOwned>(&self, disk: &Disk, name: &str) -> Result<T> {
        let file = disk.build.join("meson-info").join(name);
        parse_json(&file, &disk.read(&file)?.ok_or_else(|| not_configured(&self.setup, "Meson"))?)
    }

    pub(super) fn about(&self, disk: &Disk) -> Result<About> {
        self.introspect(disk, "meson-info.json")
    }

    pub(super) fn entries(&self, disk: &Disk) -> Result<Vec<Entry>> {
        let project: ProjectInfo = self.introspect(disk, "intro-projectinfo.json")?;
        let names = project
            .subprojects
            .iter()
            .map(|subproject| &subproject.name)
            .chain([&project.descriptive_name]);
        let names: BTreeMap<_, _> =
            names.map(|name| (name.replace([' ', ':'], "_"), name)).collect();
        let mut entries: Vec<Entry> = self.introspect(disk, "intro-tests.json")?;
        for entry in &mut entries {
            let short = entry.short_project();
            entry.project = names.get(short).map_or(short, |name| name.as_str()).to_owned();
        }
        Ok(entries)
    }

    pub(super) fn tests(&self, disk: &Disk) -> Result<Vec<Test>> {
        let targets: Vec<Target> = self.introspect(disk, "intro-targets.json")?;
        let files: BTreeMap<_, _> =
            targets.iter().map(|target| (&target.id, &target.filename)).collect();
        let mut switches = switches(disk)?.into_iter();
        let test = |mut entry: Entry| {
            entry.rest.insert("switches".into(), switches.next().into());
            // Some versions list the folders of libraries in an order that varies.
            if let Some(list) = entry.env.get_mut("LD_LIBRARY_PATH") {
                let mut folders: Vec<&str> = list.split(':').collect();
                folders.sort_unstable();
                *list = folders.join(":");
            }
            let needs =
                entry.depends.iter().filter_map(|target| files.get(target).copied()).flatten();
            Test {
                id: entry.id(),
                folder: disk.in_build(entry.workdir.as_deref().unwrap_or(".")),
                needs: needs.map(|file| disk.in_build(file)).collect(),
                definition: serde_json::to_string(&entry).unwrap_or_default(),
                name: entry.name,
                command: entry.cmd,
                environment: Vec::from_iter(entry.env),
                ..Test::default()
            }
        };
        Ok(self.entries(disk)?.into_iter().map(test).collect())
    }

    /// The file that Meson leaves among the subprojects, from the root.
    pub(super) fn lock_file(&self, disk: &Disk) -> Result<String> {
        let project: ProjectInfo = self.introspect(disk, "intro-projectinfo.json")?;
        let folder = project.subproject_dir.unwrap_or_else(|| "subprojects".into());
        let source = self.about(disk)?.directories.source;
        Ok(paths::relative(&disk.root, &disk.real(source.as_ref(), &format!("{folder}/.wraplock"))))
    }

    pub(super) fn options(&self, disk: &Disk) -> Result<String> {
        let settings: Vec<Setting> = self.introspect(disk, "intro-buildoptions.json")?;
        let values: BTreeMap<_, _> =
            settings.into_iter().map(|setting| (setting.name, setting.value)).collect();
        Ok(serde_json::to_string(&values).unwrap_or_default())
    }
}
