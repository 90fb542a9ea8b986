//! Requests and replies cross as JSON text, and every call releases the GIL.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testwake::{Error, Shard, ShardFilter, pytest};

use crate::journal::Journal;

pyo3::create_exception!(testwake._native, Failure, PyException, "A code, a message, near matches.");

pub fn raise(error: Error) -> PyErr {
    let near = if let Error::UnknownTest { near, .. } = &error { near.clone() } else { Vec::new() };
    Failure::new_err((error.code(), error.to_string(), near))
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        Error::Usage(message.split(" at line ").next().unwrap_or_default().to_owned())
    })
}

fn json(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("replies are plain data")
}

fn call<T: Serialize>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<String> {
    py.detach(|| work().map(|reply| json(&reply))).map_err(raise)
}

#[pyclass(frozen, module = "testwake._native")]
pub struct Workspace(Arc<testwake::Workspace>);

#[pymethods]
impl Workspace {
    #[new]
    fn new(folder: PathBuf, discover: bool) -> PyResult<Self> {
        let open = if discover { testwake::Workspace::discover } else { testwake::Workspace::open };
        Ok(Self(Arc::new(open(folder).map_err(raise)?)))
    }

    fn root(&self) -> OsString {
        self.0.root().into()
    }

    fn call(&self, py: Python<'_>, name: &str, request: &str) -> PyResult<String> {
        py.detach(|| self.0.call(name, request)).map_err(raise)
    }

    fn import_graph(&self, py: Python<'_>, path: PathBuf) -> PyResult<String> {
        call(py, || match std::fs::read(&path) {
            Ok(bytes) => self.0.import(&path.to_string_lossy(), &bytes),
            Err(source) => Err(Error::Io { path, source }),
        })
    }

    /// Starts a pytest run, and returns it with its briefing.
    fn begin(&self, py: Python<'_>, start: &str) -> PyResult<(Run, String)> {
        let begun = py.detach(|| pytest::Run::begin(self.0.clone(), parse(start)?));
        let (run, briefing) = begun.map_err(raise)?;
        Ok((Run(Mutex::new(run)), json(&briefing)))
    }
}

#[pyclass(frozen, module = "testwake._native")]
pub struct Run(Mutex<pytest::Run>);

#[pymethods]
impl Run {
    fn plan(&self, py: Python<'_>, request: &str) -> PyResult<String> {
        call(py, || self.0.lock().plan(parse(request)?))
    }

    fn fail(&self, py: Python<'_>, test: &str) -> PyResult<()> {
        py.detach(|| self.0.lock().fail(test)).map_err(raise)
    }

    fn begin_tests(&self, py: Python<'_>, journal: &Journal) -> PyResult<()> {
        py.detach(|| self.0.lock().begin_tests(&mut journal.0.lock())).map_err(raise)
    }

    fn record(
        &self,
        py: Python<'_>,
        journal: &Journal,
        reports: Vec<String>,
        outputs: Vec<String>,
    ) -> PyResult<Vec<String>> {
        let reports = || reports.iter().map(|it| parse(it)).collect::<Result<Vec<_>, _>>();
        py.detach(|| self.0.lock().record(&mut journal.0.lock(), &reports()?, &outputs))
            .map_err(raise)
    }
}

/// Whether `shard` gets each of these tests.
#[pyfunction]
pub fn in_shard(shard: &str, plan: Option<PathBuf>, tests: Vec<String>) -> PyResult<Vec<bool>> {
    let shard: Shard = shard.parse().map_err(|problem| raise(Error::Usage(problem)))?;
    let filter = ShardFilter::new(shard, plan.as_deref()).map_err(raise)?;
    Ok(tests.iter().map(|test| filter.takes(test)).collect())
}

/// Runs the `testwake` program, and returns its exit status.
#[pyfunction]
pub fn main(py: Python<'_>, argv: Vec<OsString>) -> i32 {
    py.detach(|| testwake_cli::run(argv))
}
