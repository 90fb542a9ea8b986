//! A workspace in a temporary folder.

use serde_json::Value;
use tempfile::TempDir;
use testwake::{Explanation, SelectRequest, Selection, Subject, Workspace};

pub struct Project {
    workspace: Workspace,
    folder: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { workspace: Workspace::open(folder.path()).unwrap(), folder }
    }

    /// Another workspace on the same store, with nothing cached.
    pub fn reopened(&self) -> Workspace {
        Workspace::open(self.folder.path()).unwrap()
    }

    pub fn import(&self, graph: &Value) {
        self.workspace.import("graph.json", graph.to_string().as_bytes()).unwrap();
    }

    pub fn export(&self) -> String {
        let mut bytes = Vec::new();
        self.workspace.export(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    pub fn select(&self, request: &SelectRequest) -> Selection {
        self.workspace.select(request).unwrap()
    }

    pub fn explain(&self, test: &str, request: &SelectRequest) -> Explanation {
        self.workspace.explain(test, &Subject::Fresh(request.clone())).unwrap()
    }
}

pub fn ids(selection: &Selection) -> Vec<&str> {
    selection.tests.iter().map(|test| test.id.as_str()).collect()
}
