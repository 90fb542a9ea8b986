//! Explaining one test, and walking its edges.

use std::ffi::c_char;

use testwake::{Edge, Explanation, Subject};

use crate::codes::{tw_origin, tw_reason};
use crate::input::text;
use crate::options::tw_select_options;
use crate::output::{Texts, part, tw_fallback, tw_strings};
use crate::status::{Result, create, free, tw_status};
use crate::workspace::{core, tw_workspace};

/// Why one test is or is not selected. It never changes, and needs its workspace no longer.
pub struct tw_explanation {
    info: tw_explanation_info,
    chain: Vec<tw_edge>,
    edges: Vec<tw_edge>,
    fallbacks: Vec<tw_fallback>,
    _texts: Texts,
}

/// An explanation as a whole.
#[repr(C)]
pub struct tw_explanation_info {
    /// The test's id.
    test: *const c_char,
    /// The selection's id.
    selection: *const c_char,
    selected: bool,
    reason: tw_reason,
    /// The reason in words, to follow "selected: " or "skipped: ".
    summary: *const c_char,
    /// The provenance, one equation a line. `eN` is the edge at index N - 1.
    expression: *const c_char,
    chain_length: usize,
    edge_count: usize,
    fallback_count: usize,
    /// The changed units that reach the test, sorted.
    changed: tw_strings,
    /// The ids of the manifest's rules that select it.
    rules: tw_strings,
}

/// `from` depends on `to`.
#[repr(C)]
pub struct tw_edge {
    from: *const c_char,
    to: *const c_char,
    origin: tw_origin,
    /// From 0 to 1.
    confidence: f64,
    /// 0 or more.
    distance: f64,
}

impl tw_explanation {
    fn new(explanation: &Explanation) -> Self {
        let mut texts = Texts::default();
        let mut edge = |it: &Edge| tw_edge {
            from: texts.add(&it.from),
            to: texts.add(&it.to),
            origin: it.origin.into(),
            confidence: it.confidence,
            distance: it.distance,
        };
        let chain = explanation.chain.iter().map(&mut edge).collect();
        let edges = explanation.edges.iter().map(edge).collect();
        let info = tw_explanation_info {
            test: texts.add(&explanation.test),
            selection: texts.add(&explanation.selection),
            selected: explanation.selected,
            reason: explanation.reason.into(),
            summary: texts.add(&explanation.summary),
            expression: texts.add(&explanation.expression),
            chain_length: explanation.chain.len(),
            edge_count: explanation.edges.len(),
            fallback_count: explanation.fallbacks.len(),
            changed: texts.list(&explanation.changed),
            rules: texts.list(explanation.rules.iter().map(|it| &it.id)),
        };
        let fallbacks = texts.fallbacks(&explanation.fallbacks);
        Self { info, chain, edges, fallbacks, _texts: texts }
    }
}

unsafe fn explain(
    workspace: Option<&tw_workspace>,
    test: *const c_char,
    subject: Subject,
) -> Result<tw_explanation> {
    Ok(tw_explanation::new(&core(workspace)?.explain(unsafe { text("test", test) }?, &subject)?))
}

/// Says whether tw_select would now select `test` with these options, and why. It saves nothing.
/// `options` may be NULL.
///
/// Ownership: free `*out` with tw_explanation_free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_explain(
    workspace: Option<&tw_workspace>,
    test: *const c_char,
    options: *const tw_select_options,
    out: *mut *mut tw_explanation,
) -> tw_status {
    unsafe {
        let request = || tw_select_options::request(options);
        create(out, || explain(workspace, test, Subject::Fresh(request()?)))
    }
}

/// Says whether a saved selection holds `test`, and why, whatever has happened to the graph since.
/// `selection` is its id, a prefix of the id, or "last".
///
/// Ownership: free `*out` with tw_explanation_free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_explain_saved(
    workspace: Option<&tw_workspace>,
    test: *const c_char,
    selection: *const c_char,
    out: *mut *mut tw_explanation,
) -> tw_status {
    unsafe {
        let id = || text("selection", selection);
        create(out, || explain(workspace, test, Subject::Saved(id()?.into())))
    }
}

/// The explanation's decision, reason, counts and lists.
///
/// Ownership: the explanation's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_explanation_get_info(
    explanation: Option<&tw_explanation>,
) -> Option<&tw_explanation_info> {
    part("explanation", explanation, |it| Some(&it.info))
}

/// A step of one shortest path from the test to a changed unit, or NULL from `chain_length` on.
///
/// Ownership: the explanation's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_explanation_chain(
    explanation: Option<&tw_explanation>,
    index: usize,
) -> Option<&tw_edge> {
    part("explanation", explanation, |it| it.chain.get(index))
}

/// One of the edges on any path from the test to a changed unit, or NULL from `edge_count` on.
///
/// Ownership: the explanation's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_explanation_edge(
    explanation: Option<&tw_explanation>,
    index: usize,
) -> Option<&tw_edge> {
    part("explanation", explanation, |it| it.edges.get(index))
}

/// A doubt that selects the test, or NULL from `fallback_count` on.
///
/// Ownership: the explanation's, until it is freed. Threads: many at once.
#[unsafe(no_mangle)]
pub extern "C" fn tw_explanation_fallback(
    explanation: Option<&tw_explanation>,
    index: usize,
) -> Option<&tw_fallback> {
    part("explanation", explanation, |it| it.fallbacks.get(index))
}

/// Frees an explanation. NULL is allowed.
///
/// Ownership: ends the handle, and all that its getters returned.
/// Threads: any, once no other is reading it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_explanation_free(explanation: Option<Box<tw_explanation>>) {
    free(explanation);
}
