//! `testwake._native`: the core's API over JSON, and the tracer's hot paths. The typed Python
//! package around it is the public interface; `_native.pyi` describes this one.

mod api;
mod attributes;
mod auditing;
mod hooks;
mod journal;
mod run;
mod tracer;
mod watcher;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::api::{Failure, Workspace, main};
    #[pymodule_export]
    use crate::attributes::{Attribute, names_descriptor, set_on_class};
    #[pymodule_export]
    use crate::auditing::Auditor;
    #[pymodule_export]
    use crate::hooks::Hook;
    #[pymodule_export]
    use crate::journal::Journal;
    #[pymodule_export]
    use crate::run::{Run, is_framework};
    #[pymodule_export]
    use crate::tracer::Tracer;
    #[pymodule_export]
    use crate::watcher::{ImportStat, Watcher};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
