//! Writes a saved selection as a page.

use std::path::{Path, PathBuf};

use testwake_engine::report::{REPORT_FILE, page};
use testwake_engine::state::REPORT_FOLDER;
use testwake_model::{Error, Result};
use testwake_project::Project;

use crate::suites;

/// The page of a saved selection. `gate` is what the gate adds to it.
pub fn html(project: &Project, selection: &str, gate: Option<serde_json::Value>) -> Result<String> {
    page(project, selection, &suites::platforms(&suites::known(project)?)?, gate.as_ref())
}

pub fn report(project: &Project, selection: &str, file: Option<&Path>) -> Result<PathBuf> {
    if !project.has_store() {
        return Err(Error::UnknownSelection(selection.to_owned()));
    }
    project.need_files("write a report", "explain each test")?;
    if file == Some(Path::new("-")) {
        return Err(Error::Usage("a report goes to a file, not to `-`; name one".into()));
    }
    let (page, is_ours) = (html(project, selection, None)?, file.is_none());
    let usual = || project.root().join(REPORT_FOLDER).join(REPORT_FILE);
    let file = file.map_or_else(usual, |named| project.locate(named));
    let made = std::fs::create_dir_all(file.parent().unwrap_or(project.root()));
    let ignore = || std::fs::write(file.with_file_name(".gitignore"), "*\n");
    let made = made.and_then(|()| if is_ours { ignore() } else { Ok(()) });
    made.and_then(|()| std::fs::write(&file, page)).map_err(Error::io(&file))?;
    Ok(file)
}
