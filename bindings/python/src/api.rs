//! Requests and replies cross as JSON text, and every call releases the GIL.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testwake::Error;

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

pub fn call<T: Serialize>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<String> {
    let json = |reply| serde_json::to_string(&reply).expect("replies are plain data");
    py.detach(|| work().map(json)).map_err(raise)
}

#[pyclass(frozen, module = "testwake._native")]
pub struct Workspace(testwake::Workspace);

#[pymethods]
impl Workspace {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        testwake::Workspace::discover(folder).map(Self).map_err(raise)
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
}

/// Runs the `testwake` program, and returns its exit status.
#[pyfunction]
pub fn main(py: Python<'_>, argv: Vec<OsString>) -> i32 {
    py.detach(|| testwake_cli::run(argv))
}
