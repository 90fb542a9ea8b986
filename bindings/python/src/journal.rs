//! The plugin's account of a run, and the settling of that run as the process's very last act.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use pyo3::prelude::*;
use testwake::Runner;
use testwake::plugins::{self, pytest};

use crate::api::{parse, raise};

type Shared = Arc<Mutex<plugins::Journal>>;

/// The run that is settled when this process exits, with pytest's status.
static AT_EXIT: Mutex<Option<(Shared, i32)>> = Mutex::new(None);

extern "C" fn settle_at_exit() {
    if let Some((journal, status)) = AT_EXIT.lock().take()
        && let Err(error) = journal.lock().settle(Runner::Pytest, status)
    {
        eprintln!("testwake: warning: this run was not recorded: {error}");
    }
}

#[pyclass(frozen, module = "testwake._native")]
pub struct Journal(pub Shared);

#[pymethods]
impl Journal {
    #[new]
    #[allow(unsafe_code)]
    fn new(request: Option<PathBuf>) -> PyResult<Self> {
        // The last handler to be registered runs first. Ours comes before the project is loaded, so
        // it runs after the interpreter and the project's native libraries have shut down.
        static REGISTERED: Once = Once::new();
        // SAFETY: the handler takes no arguments, and Python never unloads an extension.
        REGISTERED.call_once(|| _ = unsafe { libc::atexit(settle_at_exit) });
        Ok(Self(Arc::new(Mutex::new(pytest::journal(request.as_deref()).map_err(raise)?))))
    }

    fn add(&self, event: &str) -> PyResult<()> {
        self.0.lock().add(parse(event).map_err(raise)?);
        Ok(())
    }

    fn objections(&self) -> Vec<String> {
        self.0.lock().objections(Runner::Pytest)
    }

    fn settle(&self, py: Python<'_>, status: i32) -> PyResult<()> {
        py.detach(|| self.0.lock().settle(Runner::Pytest, status)).map_err(raise)
    }

    /// A crash on the way out then leaves the run's tests due.
    fn settle_at_exit(&self, status: i32) {
        *AT_EXIT.lock() = Some((self.0.clone(), status));
    }
}
