//! One run of the pytest plugin.

use std::ffi::OsString;
use std::path::PathBuf;

use parking_lot::Mutex;
use pyo3::prelude::*;
use testwake::plugins::{Core, pytest};

use crate::api::{call, parse, raise};
use crate::journal::Journal;
use crate::watcher::Watcher;

#[pyclass(frozen, module = "testwake._native")]
pub struct Run(Mutex<pytest::Run>);

#[pymethods]
impl Run {
    #[new]
    fn new(
        py: Python<'_>,
        rootdir: PathBuf,
        options: &str,
        request: Option<PathBuf>,
    ) -> PyResult<Self> {
        let run = py
            .detach(|| pytest::Run::connect(&Core, &rootdir, parse(options)?, request.as_deref()));
        Ok(Self(Mutex::new(run.map_err(raise)?)))
    }

    fn root(&self) -> OsString {
        self.0.lock().root().into()
    }

    fn folder(&self) -> OsString {
        self.0.lock().folder().into()
    }

    fn begin(&self, py: Python<'_>, interpreter: &str) -> PyResult<String> {
        call(py, || self.0.lock().begin(parse(interpreter)?))
    }

    fn watch(&self, request: &str) -> PyResult<(Option<Watcher>, Option<String>)> {
        let (watcher, notice) =
            self.0.lock().watch(parse(request).map_err(raise)?).map_err(raise)?;
        Ok((watcher.map(|watcher| Watcher(watcher.into())), notice))
    }

    fn plan(&self, py: Python<'_>, request: &str) -> PyResult<()> {
        py.detach(|| self.0.lock().plan(parse(request)?)).map_err(raise)
    }

    fn plan_for_workers(&self) -> String {
        serde_json::to_string(self.0.lock().plan_for_workers()).expect("a plan is plain data")
    }

    fn follow(&self, plan: &str) -> PyResult<()> {
        self.0.lock().follow(parse(plan).map_err(raise)?);
        Ok(())
    }

    fn skipped_file(&self, file: &str) -> Option<Vec<String>> {
        self.0.lock().skipped_file(file).map(<[String]>::to_vec)
    }

    fn choose(&self, tests: Vec<String>) -> Vec<usize> {
        self.0.lock().choose(&tests)
    }

    fn begin_tests(&self, py: Python<'_>, journal: &Journal) -> PyResult<()> {
        py.detach(|| self.0.lock().begin_tests(&mut journal.0.lock())).map_err(raise)
    }

    fn record(
        &self,
        py: Python<'_>,
        journal: &Journal,
        reports: Vec<String>,
        late_outputs: Vec<String>,
    ) -> PyResult<String> {
        call(py, || self.0.lock().record(&mut journal.0.lock(), &reports, late_outputs))
    }

    fn summary(
        &self,
        py: Python<'_>,
        chosen: Vec<String>,
        passed_over: Vec<String>,
    ) -> PyResult<String> {
        call(py, || Ok(self.0.lock().summary(&chosen, &passed_over)))
    }
}

/// Whether a package keeps what it is told, and what it loads, to its own users.
#[pyfunction]
pub fn is_framework(package: &str) -> bool {
    testwake::plugins::pytest::is_framework(package)
}
