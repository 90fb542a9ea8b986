//! The tests of a CMake build tree, as CTest lists them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testwake_model::Result;
use testwake_project::paths::RealPath;
use testwake_project::process::capture;

use super::arguments::{Arguments, by_number};
use super::{Ctest, LOG};
use crate::tree::{Disk, Steps, Test, parse_json};
use crate::watching::Launch;

/// From the first test to the last, as `-I` takes it.
const EVERY_NUMBER: &str = "1,,1";

/// A test's recent duration, and the line that defines it.
const INFORMATIVE: [&str; 2] = ["COST", "DEF_SOURCE_LINE"];

#[derive(Deserialize)]
struct Listing {
    #[serde(default)]
    tests: Vec<Listed>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Listed {
    pub name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize, Serialize)]
struct Property {
    name: String,
    value: Value,
}

impl Listed {
    fn property(&self, name: &str) -> &Value {
        self.properties
            .iter()
            .find(|property| property.name == name)
            .map_or(&Value::Null, |property| &property.value)
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.property(name).as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn is_disabled(&self) -> bool {
        self.property("DISABLED") == true
    }

    fn folder(&self) -> &str {
        self.property("WORKING_DIRECTORY").as_str().unwrap_or(".")
    }

    pub fn launch(&self, disk: &Disk) -> Launch {
        let folder = disk.in_build(self.folder());
        let variables = self.list("ENVIRONMENT").filter_map(|variable| variable.split_once('='));
        Launch {
            test: self.name.clone(),
            command: self.command.clone(),
            folder: folder.real_path().unwrap_or(folder),
            environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }

    /// For a case of GoogleTest, its program and its suite.
    fn suite(&self) -> Option<(&str, &str)> {
        let case = self.command.iter().find_map(|word| word.strip_prefix("--gtest_filter="))?;
        Some((&self.command[0], case.split_once('.')?.0))
    }

    /// What tells it from another test of its name, in any list.
    fn identity(&self) -> (&str, &[String], &str, Vec<&str>) {
        (&self.name, &self.command, self.folder(), self.list("LABELS").collect())
    }
}

impl Ctest {
    fn show(&self, options: &[&str], format: &str) -> Result<Vec<u8>> {
        let mut command = self.ctest(options)?;
        // Listing empties the log of the last run, which users still want to read.
        let log = self.setup.build_tree().join(LOG);
        let kept = log.with_extension("kept");
        let _ = std::fs::rename(&log, &kept);
        let output = capture(command.arg(format));
        let _ = std::fs::rename(&kept, &log);
        output
    }

    fn list(&self, options: &[&str]) -> Result<Vec<Listed>> {
        let output = self.show(options, "--show-only=json-v1")?;
        // A project's CTest script may print before the list starts.
        let start = output.windows(2).position(|pair| pair == b"{\n").unwrap_or_default();
        Ok(parse_json::<Listing>(Path::new("CTest's list of tests"), &output[start..])?.tests)
    }

    /// Every test, in the order of its number.
    pub(super) fn list_all(&self, arguments: &[String]) -> Result<Vec<Listed>> {
        self.list(&[&Arguments::new(arguments).preset()[..], &by_number(EVERY_NUMBER)].concat())
    }

    /// For each of `all`, whether CTest would run it with these arguments.
    pub(super) fn admitted(&self, all: &[Listed], arguments: &[String]) -> Result<Vec<bool>> {
        if arguments.is_empty() && self.setup.settings.program.is_none() {
            return Ok(vec![true; all.len()]);
        }
        let listed = self.list(&Arguments::new(arguments).for_listing())?;
        let (mut admitted, mut altered): (FxHashSet<_>, FxHashSet<_>) = Default::default();
        let known: FxHashSet<_> = all.iter().map(Listed::identity).collect();
        for test in &listed {
            // An argument may have changed its command, which does not leave it out.
            match known.contains(&test.identity()) {
                true => admitted.insert(test.identity()),
                false => altered.insert(&test.name),
            };
        }
        let admits =
            |test: &Listed| admitted.contains(&test.identity()) || altered.contains(&test.name);
        Ok(all.iter().map(admits).collect())
    }

    /// The program that CTest looked for in vain, by each test's index. Only its list for people
    /// names it.
    fn missing_programs(&self, all: &[Listed]) -> Result<BTreeMap<usize, String>> {
        let (mut programs, mut last) = (BTreeMap::new(), None);
        if all.iter().all(|test| !test.command.is_empty() || test.is_disabled()) {
            return Ok(programs);
        }
        let usual = self.setup.usual_args();
        let options = [&Arguments::new(usual).preset()[..], &by_number(EVERY_NUMBER)].concat();
        for line in String::from_utf8_lossy(&self.show(&options, "-N")?).lines() {
            let index = || {
                let numbered = line.strip_prefix("  Test")?.trim_start().strip_prefix('#')?;
                numbered.split_once(':')?.0.parse::<usize>().ok()?.checked_sub(1)
            };
            if let Some(program) = line.strip_prefix("Could not find executable ") {
                last = Some(program.to_owned());
            } else if let Some(index) = index() {
                programs.extend(last.take().map(|program| (index, program)));
            }
        }
        // The program of a test that never runs need not be one that can be built.
        let admitted = self.admitted(all, usual)?;
        programs
            .retain(|&index, _| admitted.get(index) == Some(&true) && !all[index].is_disabled());
        Ok(programs)
    }

    pub(super) fn tests(&self, disk: &Disk, steps: Option<&Steps>) -> Result<Vec<Test>> {
        let mut listed = self.list_all(self.setup.usual_args())?;
        for test in &mut listed {
            test.properties.retain(|property| !INFORMATIVE.contains(&&*property.name));
        }
        // GoogleTest takes a suite's fixture and set-up from its first case, whichever case it runs.
        let mut first_cases = BTreeMap::new();
        for (suite, test) in listed.iter().filter_map(|test| Some((test.suite()?, test))) {
            first_cases.entry(suite).or_insert(&test.name);
        }
        let missing = self.missing_programs(&listed)?;
        let names: FxHashSet<&str> = listed.iter().map(|test| test.name.as_str()).collect();
        let test = |(index, entry): (usize, &Listed)| {
            let folder = disk.in_build(entry.folder());
            let variables = entry.list("ENVIRONMENT").chain(entry.list("ENVIRONMENT_MODIFICATION"));
            let variables = variables.filter_map(|variable| variable.split_once('='));
            let program = missing.get(&index).zip(steps);
            let program =
                program.and_then(|(name, steps)| made_program(disk, steps, &folder, name));
            let required = entry.list("REQUIRED_FILES").map(|file| disk.real(&folder, file));
            Test {
                id: entry.name.clone(),
                name: entry.name.clone(),
                command: entry.command.clone(),
                environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
                needs: required.chain(program).collect(),
                // This holds the tests that set its fixtures up, too.
                follows: entry
                    .list("DEPENDS")
                    .filter(|name| names.contains(name))
                    .map(Into::into)
                    .collect(),
                disabled: entry.is_disabled(),
                definition: serde_json::to_string(&(
                    entry,
                    entry.suite().map(|it| first_cases[&it]),
                ))
                .unwrap_or_default(),
                folder,
            }
        };
        Ok(listed.iter().enumerate().map(test).collect())
    }
}

/// The program of the build that a test's missing command stands for.
fn made_program(disk: &Disk, steps: &Steps, folder: &Path, command: &str) -> Option<PathBuf> {
    let programs =
        || steps.list.iter().filter(|step| step.makes_program()).map(|step| step.output());
    let path = disk.real(folder, command);
    // Until a program can be asked for its tests, GoogleTest and Catch2 list one in their place.
    let name = command.split_once("_NOT_BUILT").map_or(command, |(target, _)| target);
    let is_namesake = |path: &&Path| path.file_name().is_some_and(|own| own == name);
    programs()
        .find(|program| *program == path)
        .or_else(|| programs().find(is_namesake))
        .map(Path::to_owned)
}
