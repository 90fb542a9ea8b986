//! The addon: the core's API over JSON. The JavaScript in `lib/` is the public interface, and
//! `lib/native.cjs` describes this one.
//!
//! A failure is thrown with JSON as its message, since a napi error has no room for more.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Task};
use napi_derive::napi;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use testwake::Error;
use testwake::plugins::{Core, node};

fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> napi::Result<T> {
    let failure = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => {
            let near = if let Error::UnknownTest { near, .. } = &error { &near[..] } else { &[] };
            json!({ "code": error.code(), "message": error.to_string(), "near": near })
        }
        Err(_) => json!({ "code": "internal", "message": "testwake has a bug; please report it" }),
    };
    Err(napi::Error::from_reason(failure.to_string()))
}

/// The JavaScript beside us wrote `json`, so a failure is no error of usage.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| Error::Runner(error.to_string()))
}

fn text(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("replies are plain data")
}

#[napi]
pub struct Workspace(Arc<testwake::Workspace>);

#[napi]
impl Workspace {
    #[napi(constructor)]
    pub fn new(folder: String) -> napi::Result<Self> {
        guarded(|| Ok(Self(Arc::new(testwake::Workspace::discover(folder)?))))
    }

    #[napi]
    pub fn root(&self) -> String {
        self.0.root().to_string_lossy().into_owned()
    }

    #[napi]
    pub fn call(&self, name: String, request: String) -> napi::Result<String> {
        guarded(|| self.0.call(&name, &request))
    }

    #[napi]
    pub fn call_async(&self, name: String, request: String) -> AsyncTask<Call> {
        AsyncTask::new(Call { workspace: self.0.clone(), name, request })
    }
}

pub struct Call {
    workspace: Arc<testwake::Workspace>,
    name: String,
    request: String,
}

impl Task for Call {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> napi::Result<String> {
        guarded(|| self.workspace.call(&self.name, &self.request))
    }

    fn resolve(&mut self, _: Env, reply: String) -> napi::Result<String> {
        Ok(reply)
    }
}

fn ended() -> Error {
    Error::Usage("the run has ended".into())
}

/// One run of Jest or Vitest.
#[napi]
pub struct Run {
    run: Option<node::Run>,
    plan: String,
}

#[napi]
impl Run {
    #[napi(constructor)]
    pub fn new(start: String) -> napi::Result<Self> {
        let (run, plan) = guarded(|| node::Run::plan(&Core, parse(&start)?))?;
        Ok(Self { run: Some(run), plan: text(&plan) })
    }

    #[napi]
    pub fn plan(&self) -> String {
        self.plan.clone()
    }

    #[napi]
    pub fn resolution(&self, file: String) -> String {
        self.run.as_ref().map(|it| it.resolution(Path::new(&file))).unwrap_or_default()
    }

    #[napi]
    pub fn cache_key(&self) -> String {
        self.run.as_ref().map(node::Run::cache_key).unwrap_or_default()
    }

    fn open(&mut self) -> Result<&mut node::Run, Error> {
        self.run.as_mut().ok_or_else(ended)
    }

    #[napi]
    pub fn begin(&mut self, files: Vec<String>) -> napi::Result<Vec<String>> {
        guarded(|| Ok(self.open()?.begin(&Vec::from_iter(files.into_iter().map(Into::into)))))
    }

    #[napi]
    pub fn enter(&mut self, file: String) -> napi::Result<()> {
        guarded(|| self.open().map(|run| run.enter(Path::new(&file))))
    }

    #[napi]
    pub fn leave(&mut self, file: String, ending: String) -> napi::Result<()> {
        guarded(|| {
            self.open()?.leave(Path::new(&file), &parse(&ending)?);
            Ok(())
        })
    }

    #[napi]
    pub fn record(&mut self, report: String) -> napi::Result<Vec<String>> {
        guarded(|| Ok(self.open()?.record(&parse(&report)?)))
    }

    #[napi]
    pub fn settle(&mut self, status: i32, problems: Vec<String>) -> napi::Result<String> {
        guarded(|| Ok(text(&self.run.take().ok_or_else(ended)?.settle(status, problems))))
    }

    /// Deletes its traces now, since an exit runs no finalizer.
    #[napi]
    pub fn close(&mut self) {
        self.run = None;
    }
}

#[napi]
pub fn fail(ticket: String, file: String) -> napi::Result<()> {
    guarded(|| parse::<node::Ticket>(&ticket)?.fail(&Core, Path::new(&file)))
}

#[napi]
pub fn unsupported(runner: String, manifest: String) -> napi::Result<Option<String>> {
    guarded(|| Ok(node::unsupported(parse(&text(&runner))?, Path::new(&manifest))))
}

#[napi]
pub fn write_recorder(folder: String) -> napi::Result<()> {
    guarded(|| node::write_recorder(Path::new(&folder)))
}

/// Node marks its standard streams to be closed in any program that it starts. A runner that the
/// `testwake` program starts must inherit them.
#[cfg(unix)]
fn pass_on_standard_streams() {
    use std::io::{stderr, stdin, stdout};
    use std::os::fd::AsFd;
    for stream in [stdin().as_fd(), stdout().as_fd(), stderr().as_fd()] {
        // A stream that is closed has nothing to pass on.
        let _ = rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::empty());
    }
}

/// Runs the `testwake` program, and returns its exit status.
#[napi(js_name = "main")]
pub fn run_program(argv: Vec<String>) -> napi::Result<i32> {
    #[cfg(unix)]
    pass_on_standard_streams();
    guarded(|| Ok(testwake_cli::run(argv.into_iter().map(Into::into))))
}
