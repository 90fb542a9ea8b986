//! Building a graph by calls.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use testwake::{GraphBuilder, Origin};

use crate::codes::tw_origin;
use crate::input::{check_flags, choice, optional_text, required, text};
use crate::status::{create, free, guard, tw_status};
use crate::workspace::{core, tw_workspace};

/// A flag of tw_graph_add_test: select the test whatever changed.
pub const TW_TEST_ALWAYS_RUN: u32 = 1;

/// Units, tests and edges, added in any order. A call that fails adds nothing.
pub struct tw_graph {
    builder: GraphBuilder,
}

/// Makes an empty graph.
///
/// Ownership: free `*out` with tw_graph_free. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_graph_new(out: *mut *mut tw_graph) -> tw_status {
    unsafe { create(out, || Ok(tw_graph { builder: GraphBuilder::default() })) }
}

/// Adds a unit: `path` or `path::symbol`. `component` may be NULL, for "default".
///
/// Ownership: the strings are copied. Threads: one at a time for each graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_graph_add_unit(
    graph: Option<&mut tw_graph>,
    id: *const c_char,
    component: *const c_char,
) -> tw_status {
    guard(|| {
        let graph = required("graph", graph)?;
        let (id, component) = unsafe { (text("id", id)?, optional_text("component", component)?) };
        Ok(graph.builder.unit(id, component)?)
    })
}

/// Adds a test. `component` may be NULL, for "default". `duration` is its expected time in seconds, or 0
/// if that is unknown. `flags` is 0 or TW_TEST_ALWAYS_RUN.
///
/// Ownership: the strings are copied. Threads: one at a time for each graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_graph_add_test(
    graph: Option<&mut tw_graph>,
    id: *const c_char,
    component: *const c_char,
    duration: f64,
    flags: u32,
) -> tw_status {
    guard(|| {
        let graph = required("graph", graph)?;
        let (id, component) = unsafe { (text("id", id)?, optional_text("component", component)?) };
        check_flags(flags, TW_TEST_ALWAYS_RUN)?;
        let duration = Some(duration).filter(|&it| it != 0.0);
        Ok(graph.builder.test(id, component, duration, flags & TW_TEST_ALWAYS_RUN != 0)?)
    })
}

/// Says that `from` depends on `to`. `confidence` is from 0 to 1 and `distance` is 0 or more; give
/// 1 for both if you have no measure. They rank tests, and never drop one.
///
/// Ownership: the strings are copied. Threads: one at a time for each graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_graph_add_edge(
    graph: Option<&mut tw_graph>,
    from: *const c_char,
    to: *const c_char,
    origin: MaybeUninit<tw_origin>,
    confidence: f64,
    distance: f64,
) -> tw_status {
    guard(|| {
        let graph = required("graph", graph)?;
        let (from, to) = unsafe { (text("from", from)?, text("to", to)?) };
        let origins = [Origin::Static, Origin::Runtime, Origin::Manual];
        let origin = unsafe { choice("origin", origin, 0, &origins) }?;
        Ok(graph.builder.edge(from, to, origin, confidence, distance)?)
    })
}

/// Frees a graph. NULL is allowed.
///
/// Ownership: ends the handle. Threads: any, once no other call is using it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_graph_free(graph: Option<Box<tw_graph>>) {
    free(graph);
}

/// Replaces the workspace's imported graph, whole or not at all. A duplicate id or an edge to
/// nothing is TW_ERROR_INVALID_GRAPH.
///
/// Ownership: the graph is copied, and stays the caller's to extend or free.
/// Threads: many at once, while none adds to the graph.
#[unsafe(no_mangle)]
pub extern "C" fn tw_import_graph(
    workspace: Option<&tw_workspace>,
    graph: Option<&tw_graph>,
) -> tw_status {
    guard(|| {
        core(workspace)?.import_graph(&required("graph", graph)?.builder)?;
        Ok(())
    })
}
