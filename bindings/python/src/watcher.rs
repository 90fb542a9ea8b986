//! The watcher of the process that runs pytest.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use rustc_hash::FxHashSet;
use testwake::plugins::pytest;

use crate::api::raise;
use crate::tracer::Tracer;

#[pyclass(frozen, module = "testwake._native")]
pub struct Watcher(pub Arc<pytest::Watcher>);

#[pymethods]
impl Watcher {
    /// Keeps the file work of the tracer's observers out of the report.
    fn overlook(&self, tracer: &Tracer) {
        let _ = tracer.watcher.set(Arc::downgrade(&self.0));
    }

    fn mark(&self, scope: u32, item: Option<u32>, is_program: bool) {
        self.0.mark(scope, item, is_program);
    }

    fn pause(&self) {
        self.0.pause();
    }

    fn running(&self, items: BTreeSet<u32>) -> BTreeSet<u32> {
        self.0.running(&items)
    }

    fn complete(&self, py: Python<'_>, report: &str, account: &str) -> PyResult<String> {
        py.detach(|| self.0.complete(report, account)).map_err(raise)
    }
}

/// Stands in for the import system's `stat`. Each import asks about every folder of the search path
/// again, and only the first such question waits for the watcher.
#[pyclass(frozen, module = "testwake._native")]
pub struct ImportStat {
    original: Py<PyAny>,
    fstat: Py<PyAny>,
    folders: Mutex<FxHashSet<CString>>,
}

#[pymethods]
impl ImportStat {
    #[new]
    fn new(original: Py<PyAny>, fstat: Py<PyAny>) -> Self {
        Self { original, fstat, folders: Mutex::default() }
    }

    fn __call__<'py>(&self, path: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        const KIND: u32 = 0o170_000;
        const FOLDER: u32 = 0o040_000;
        let py = path.py();
        let name = path.extract::<String>().ok().filter(|name| name.starts_with('/'));
        let name = name.and_then(|name| CString::new(name).ok());
        let known = name.as_ref().filter(|name| self.folders.lock().contains(*name));
        if let Some(folder) = known.and_then(|name| pytest::open_folder_unheard(name).ok()) {
            return self.fstat.bind(py).call1((descriptor(&folder),));
        }
        let status = self.original.bind(py).call1((path,))?;
        if status.getattr(intern!(py, "st_mode"))?.extract::<u32>()? & KIND == FOLDER {
            self.folders.lock().extend(name);
        }
        Ok(status)
    }
}

#[cfg(unix)]
fn descriptor(file: &File) -> i32 {
    std::os::fd::AsRawFd::as_raw_fd(file)
}

/// Nothing is watched there, so no folder is opened.
#[cfg(not(unix))]
fn descriptor(_: &File) -> i32 {
    -1
}
