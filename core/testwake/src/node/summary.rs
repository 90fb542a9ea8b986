//! The lines that start a run.

use rustc_hash::FxHashMap;

use crate::Selection;
use crate::words::some;

const SHOWN: usize = 3;
const WIDEST_ID: usize = 70;

pub(super) fn overview(
    selection: &Selection,
    running: usize,
    skipped: usize,
    seconds: f64,
) -> Vec<String> {
    let mut lines = Vec::new();
    if !selection.changed.is_empty() {
        lines.push(format!("changed: {}", some(&selection.changed)));
    } else if skipped > 0 {
        lines.push("nothing changed".into());
    }
    lines.extend(selection.fallbacks.iter().take(SHOWN).map(|it| it.message.clone()));
    let total = running + skipped;
    let files = format!("{total} test file{}", if total == 1 { "" } else { "s" });
    lines.push(match skipped {
        0 if total > 1 => format!("selected all {files}"),
        0 => format!("selected {files}"),
        _ if seconds < 0.05 => format!("selected {running} of {files}, which saves under 0.1s"),
        _ => format!("selected {running} of {files}, which saves about {seconds:.1}s"),
    });
    lines
}

pub(super) fn reasons(selection: &Selection, running: &[&String]) -> Vec<String> {
    let why: FxHashMap<&str, &str> =
        selection.tests.iter().filter_map(|it| Some((&*it.id, it.why.as_deref()?))).collect();
    let width = running.iter().map(|id| id.len()).max().unwrap_or_default().min(WIDEST_ID);
    let line = |id: &str| format!("  {id:width$}  {}", why.get(id).unwrap_or(&"it was asked for"));
    running.iter().map(|id| line(id)).collect()
}
