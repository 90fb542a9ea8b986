//! Writes a manifest to start from.

use std::fs::File;
use std::io::{ErrorKind, Write};

use serde_json::Value;
use testwake_policy::FILE_NAME;

use crate::{Error, Initialized, REPLY_VERSION, Result, Runner, ScanRequest, Workspace};

impl Workspace {
    /// Writes a manifest that names the runner and leaves the selection to the graph. It never
    /// replaces a file.
    pub fn init(&self, request: &ScanRequest) -> Result<Initialized> {
        let file = request
            .manifest
            .as_ref()
            .map_or_else(|| self.root().join(FILE_NAME), |it| self.locate(it));
        let setup =
            self.setup(&self.policy(Some(&file)), request.runner, request.build_dir.as_deref())?;
        let more = match setup.kind {
            Runner::Ctest | Runner::Meson => {
                format!(r#", "build_dir": {}"#, Value::from(setup.build_dir))
            }
            Runner::Command => {
                r#", "list": ["./list-tests"], "run": ["./run-tests", "{list}", "{junit}"]"#.into()
            }
            _ => String::new(),
        };
        let lists = ["unconditional", "rules", "ignore_globs", "checks", "scans"]
            .map(|key| format!(",\n  \"{key}\": []"));
        let kind = setup.kind.as_str();
        let text = format!(
            "{{\n  \"version\": 1,\n  \"runner\": {{\"kind\": \"{kind}\"{more}}}{}\n}}\n",
            lists.concat()
        );
        let written = File::create_new(&file).and_then(|mut it| it.write_all(text.as_bytes()));
        written
            .map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => {
                    std::io::Error::new(error.kind(), "it exists already, and is left as it is")
                }
                _ => error,
            })
            .map_err(Error::io(&file))?;
        Ok(Initialized { version: REPLY_VERSION, manifest: file, runner: setup.kind })
    }
}
