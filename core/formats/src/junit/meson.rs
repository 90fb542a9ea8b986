//! Meson's report passes some tests that failed: a TAP test that exits with an error, and in old
//! versions a timeout or an unexpected pass. The JSON log beside it has the truth.

use std::path::Path;

use serde::Deserialize;
use testwake_model::Outcome;

use super::Report;

#[derive(Deserialize)]
struct Logged {
    name: String,
    result: String,
}

impl Report {
    /// Fails the cases that Meson's log fails, if `file` is its report and the log is beside it.
    pub fn correct_from_meson_log(&mut self, file: &Path) {
        let Some(stem) = file.to_str().and_then(|it| it.strip_suffix(".junit.xml")) else { return };
        let log = std::fs::read(format!("{stem}.json")).unwrap_or_default();
        let lines =
            log.split(|&it| it == b'\n').filter_map(|it| serde_json::from_slice::<Logged>(it).ok());
        for logged in
            lines.filter(|it| !["OK", "EXPECTEDFAIL", "SKIP", "IGNORED"].contains(&&*it.result))
        {
            let suite = format!(".{}", logged.name);
            for case in &mut self.cases {
                let in_suite =
                    |it: &String| it.ends_with(&suite) || it.contains(&format!("{suite}."));
                if case.name == logged.name || case.suites.iter().any(in_suite) {
                    case.outcome = Outcome::Failed;
                }
            }
        }
    }
}
