//! The tests of a CMake build tree, as CTest lists them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ctest, LOG};
use crate::Result;
use crate::runners::capture;
use crate::runners::native::{Disk, Test, parse_json};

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
        self.properties.iter().find(|it| it.name == name).map_or(&Value::Null, |it| &it.value)
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.property(name).as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

impl Ctest<'_> {
    pub(super) fn list(&self, args: &[String]) -> Result<Vec<Listed>> {
        let mut command = self.ctest();
        command.args(self.configuration().iter().flat_map(|it| ["-C", it]));
        // Listing empties the log of the last run, which users still want to read.
        let log = self.setup.build_tree().join(LOG);
        let kept = log.with_extension("kept");
        let _ = std::fs::rename(&log, &kept);
        let output = capture(command.args(args).arg("--show-only=json-v1"));
        let _ = std::fs::rename(&kept, &log);
        // A project's CTest script may print before the list starts.
        let output = output?;
        let start = output.windows(2).position(|it| it == b"{\n").unwrap_or_default();
        Ok(parse_json::<Listing>(Path::new("CTest's list of tests"), &output[start..])?.tests)
    }

    /// The tests that the user's arguments choose, in order, without the fixtures that they add.
    pub(super) fn names_with_arguments(&self) -> Result<Vec<String>> {
        let is_loud = |it: &&String| {
            ["-V", "-VV", "--verbose", "--extra-verbose", "--debug"].contains(&it.as_str())
        };
        let mut args: Vec<String> =
            self.setup.settings.args.iter().filter(|it| !is_loud(it)).cloned().collect();
        args.extend(["-FA".into(), ".*".into()]);
        Ok(self.list(&args)?.into_iter().map(|it| it.name).collect())
    }

    pub(super) fn tests(&self, disk: &Disk) -> Result<Vec<Test>> {
        let mut listed = self.list(&[])?;
        // CTest keeps each test's recent duration there.
        listed.iter_mut().for_each(|it| it.properties.retain(|it| it.name != "COST"));
        let is_test = |name: &&str| listed.iter().any(|it| it.name == *name);
        let test = |it: &Listed| {
            let folder = disk.in_build(it.property("WORKING_DIRECTORY").as_str().unwrap_or("."));
            let variables = it.list("ENVIRONMENT").chain(it.list("ENVIRONMENT_MODIFICATION"));
            let variables = variables.filter_map(|it| it.split_once('='));
            Test {
                id: it.name.clone(),
                name: it.name.clone(),
                command: it.command.clone(),
                environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
                needs: it.list("REQUIRED_FILES").map(|it| disk.real(&folder, it)).collect(),
                // This holds the tests that set its fixtures up, too.
                follows: it.list("DEPENDS").filter(is_test).map(str::to_owned).collect(),
                disabled: it.property("DISABLED") == true,
                definition: serde_json::to_string(it).unwrap_or_default(),
                folder,
            }
        };
        Ok(listed.iter().map(test).collect())
    }
}
