//! Selecting, and reading the result.

use std::ffi::c_char;

use testwake::{SelectedTest, Selection, Value};

use crate::codes::{tw_cause, tw_verdict};
use crate::options::tw_select_options;
use crate::output::{Texts, part, tw_fallback, tw_strings};
use crate::status::{create, free, tw_status};
use crate::workspace::{core, tw_workspace};

/// The tests that a change can affect. It never changes, and needs its workspace no longer.
pub struct tw_selection {
    info: tw_selection_info,
    tests: Vec<tw_test>,
    fallbacks: Vec<tw_fallback>,
    _texts: Texts,
}

/// A selection as a whole.
#[repr(C)]
pub struct tw_selection_info {
    /// For tw_explain_saved. It is the same for the same inputs and store.
    id: *const c_char,
    verdict: tw_verdict,
    test_count: usize,
    fallback_count: usize,
    /// The tests that the workspace knows.
    tests_known: usize,
    /// Affected tests that a cap dropped. Above zero, a failing test may be missed.
    tests_capped: usize,
    /// The changed units, and the units and tests that depend on them.
    nodes_visited: usize,
    /// Under TW_SEMIRING_COST, the total of the tests' seconds; otherwise 0.
    expected_duration: f64,
    /// The changed units, and the changed paths that nothing knows, sorted.
    changed: tw_strings,
    /// Changed paths that are ignored, such as prose.
    ignored: tw_strings,
    /// Under TW_SELECT_REASONS, the changed units that no test reaches.
    untested: tw_strings,
    /// The ids of the manifest's rules that the change matched.
    rules: tw_strings,
    /// Test files with no selected test that the runner should still load.
    collect: tw_strings,
    /// The components that the change reached, sorted.
    components_visited: tw_strings,
    /// Selected tests that other shards run. Since revision 1.
    tests_in_other_shards: usize,
}

/// One test of a selection.
#[repr(C)]
pub struct tw_test {
    /// The id that its runner accepts.
    id: *const c_char,
    cause: tw_cause,
    /// Its value in the requested semiring.
    value: f64,
    /// Under TW_SELECT_REASONS, the reason in a few words; otherwise NULL.
    why: *const c_char,
    /// Its suite, if the manifest has several; otherwise NULL. Since revision 2.
    suite: *const c_char,
}

impl tw_selection {
    fn new(selection: &Selection) -> Self {
        let mut texts = Texts::default();
        let test = |it: &SelectedTest| tw_test {
            id: texts.add(&it.id),
            cause: it.cause.into(),
            value: match it.value {
                Value::Bool(flag) => flag.into(),
                Value::Number(number) => number,
            },
            why: texts.optional(it.why.as_deref()),
            suite: texts.optional(it.suite.as_deref()),
        };
        let tests = selection.tests.iter().map(test).collect();
        let info = tw_selection_info {
            id: texts.add(&selection.id),
            verdict: selection.verdict.into(),
            test_count: selection.tests.len(),
            fallback_count: selection.fallbacks.len(),
            tests_known: selection.stats.tests_known,
            tests_capped: selection.stats.tests_capped,
            nodes_visited: selection.stats.nodes_visited,
            expected_duration: selection.expected_duration.unwrap_or_default(),
            changed: texts.list(&selection.changed),
            ignored: texts.list(&selection.ignored),
            untested: texts.list(selection.untested.iter().flatten()),
            rules: texts.list(&selection.rules),
            collect: texts.list(&selection.collect),
            components_visited: texts.list(&selection.stats.components_visited),
            tests_in_other_shards: selection.stats.tests_in_other_shards.unwrap_or_default(),
        };
        Self { info, tests, fallbacks: texts.fallbacks(&selection.fallbacks), _texts: texts }
    }
}

/// Selects the tests that a change can affect. Asking never changes a later answer. `options` may
/// be NULL. If this fails, run every test.
///
/// Ownership: free `*out` with tw_selection_free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_select(
    workspace: Option<&tw_workspace>,
    options: *const tw_select_options,
    out: *mut *mut tw_selection,
) -> tw_status {
    let select = || {
        let request = unsafe { tw_select_options::request(options) }?;
        Ok(tw_selection::new(&core(workspace)?.select(&request)?))
    };
    unsafe { create(out, select) }
}

/// The selection's id, verdict, counts and lists.
///
/// Ownership: the selection's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_selection_get_info(
    selection: Option<&tw_selection>,
) -> Option<&tw_selection_info> {
    part("selection", selection, |it| Some(&it.info))
}

/// The test at `index` in the requested order, or NULL from `test_count` on.
///
/// Ownership: the selection's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_selection_test(
    selection: Option<&tw_selection>,
    index: usize,
) -> Option<&tw_test> {
    part("selection", selection, |it| it.tests.get(index))
}

/// A doubt that widened the selection, or NULL from `fallback_count` on.
///
/// Ownership: the selection's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_selection_fallback(
    selection: Option<&tw_selection>,
    index: usize,
) -> Option<&tw_fallback> {
    part("selection", selection, |it| it.fallbacks.get(index))
}

/// Frees a selection; a saved one stays in the store. NULL is allowed.
///
/// Ownership: ends the handle, and all that its getters returned.
/// Threads: any, once no other is reading it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_selection_free(selection: Option<Box<tw_selection>>) {
    free(selection);
}
