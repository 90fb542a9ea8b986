//! The watcher of the process that runs pytest.

use std::collections::BTreeSet;
use std::sync::Arc;

use pyo3::prelude::*;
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
