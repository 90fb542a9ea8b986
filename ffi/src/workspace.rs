//! Opening a workspace, and scanning its project.

use std::ffi::{CString, c_char};

use testwake::Workspace;

use crate::input::{required, text};
use crate::options::tw_scan_options;
use crate::output;
use crate::status::{Result, create, free, guard, tw_status};

/// One project, or a graph in memory. Many threads may use one at once, and several processes may
/// use one project.
pub struct tw_workspace {
    core: Workspace,
    root: CString,
}

/// The header promises this, and no compiler checks C's threads.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<tw_workspace>();
};

impl tw_workspace {
    fn new(core: Workspace) -> Self {
        Self { root: output::c_string(core.root().display().to_string()), core }
    }
}

pub(crate) fn core(workspace: Option<&tw_workspace>) -> Result<&Workspace> {
    required("workspace", workspace).map(|it| &it.core)
}

/// Opens the project whose root is the folder `root`. Its store, `.testwake/`, is created when
/// something is first stored. Relative paths in later calls are read from `root`.
///
/// Ownership: free `*out` with tw_workspace_free. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_workspace_open(
    root: *const c_char,
    out: *mut *mut tw_workspace,
) -> tw_status {
    unsafe { create(out, || Ok(tw_workspace::new(Workspace::open(text("root", root)?)?))) }
}

/// Opens the project that `folder` is in, finding its root as the `testwake` program does.
/// Relative paths in later calls are read from `folder`.
///
/// Ownership: free `*out` with tw_workspace_free. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_workspace_discover(
    folder: *const c_char,
    out: *mut *mut tw_workspace,
) -> tw_status {
    unsafe { create(out, || Ok(tw_workspace::new(Workspace::discover(text("folder", folder)?)?))) }
}

/// Makes a workspace that touches no file. Its graph, results and saved selections end with it.
/// It cannot see what changed, so select with TW_CHANGES_FILES.
///
/// Ownership: free `*out` with tw_workspace_free. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_workspace_in_memory(out: *mut *mut tw_workspace) -> tw_status {
    unsafe { create(out, || Ok(tw_workspace::new(Workspace::in_memory()?))) }
}

/// The project's root, with links resolved; ":memory:" for a workspace in memory.
///
/// Ownership: the workspace's, until it is freed. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tw_workspace_root(workspace: Option<&tw_workspace>) -> *const c_char {
    output::part("workspace", workspace, |it| Some(&it.root))
        .map_or(std::ptr::null(), |it| it.as_ptr())
}

/// Closes a workspace. NULL is allowed.
///
/// Ownership: ends the handle. Its selections and explanations stay valid.
/// Threads: any, once no other call is using it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_workspace_free(workspace: Option<Box<tw_workspace>>) {
    free(workspace);
}

/// Brings the graph up to date from the sources or the build tree, and remembers the runner.
/// Later calls refresh what is stale by themselves. `options` may be NULL.
///
/// Ownership: nothing to free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scan(
    workspace: Option<&tw_workspace>,
    options: *const tw_scan_options,
) -> tw_status {
    guard(|| {
        core(workspace)?.scan(&unsafe { tw_scan_options::request(options) }?)?;
        Ok(())
    })
}
