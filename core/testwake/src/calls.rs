//! Requests by name, as JSON text, for bindings that cannot hold Rust's types.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testwake_policy::near;

use crate::{Error, Result, Subject, TestResult, Workspace};

type Handler = fn(&Workspace, &str) -> Result<String>;

/// Clients rely on these names: only add to them.
const CALLS: &[(&str, Handler)] = &[
    ("select", |workspace, json| answer(json, |request| workspace.select(&request))),
    ("explain", |workspace, json| {
        answer(json, |Explain { test, subject }| workspace.explain(&test, &subject))
    }),
    ("scan", |workspace, json| answer(json, |request| workspace.scan(&request))),
    ("run", |workspace, json| answer(json, |request| workspace.run(&request))),
    ("ingest", |workspace, json| answer(json, |Ingest { results }| workspace.ingest(&results))),
    ("ingest_junit", |workspace, json| {
        answer(json, |IngestJunit { files }| workspace.ingest_junit(&files))
    }),
    ("gate", |workspace, json| answer(json, |request| workspace.gate(&request))),
    ("merge", |workspace, json| answer(json, |Merge { stores }| workspace.merge(&stores))),
    ("gc", |workspace, json| answer(json, |request| workspace.gc(&request))),
    ("stats", |workspace, json| answer(json, |Nothing {}| workspace.stats())),
    ("status", |workspace, json| answer(json, |Nothing {}| workspace.status())),
    ("import", |workspace, json| Ok(text(&workspace.import("the request", json.as_bytes())?))),
    ("export", |workspace, json| {
        let (Nothing {}, mut graph) = (parse(json)?, Vec::new());
        workspace.export(&mut graph)?;
        Ok(String::from_utf8(graph).expect("a graph file is UTF-8"))
    }),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an empty object")]
struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"test\" and \"subject\"")]
struct Explain {
    test: String,
    subject: Subject,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"results\"")]
struct Ingest {
    results: Vec<TestResult>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"files\"")]
struct IngestJunit {
    files: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"stores\"")]
struct Merge {
    stores: Vec<PathBuf>,
}

impl Workspace {
    /// Answers the request called `name`. An empty `request` stands for `{}`.
    #[doc(hidden)]
    pub fn call(&self, name: &str, request: &str) -> Result<String> {
        let Some((_, handler)) = CALLS.iter().find(|it| it.0 == name) else {
            let names: Vec<&str> = CALLS.iter().map(|it| it.0).collect();
            let choices = near::choices(name, &names);
            return Err(Error::Usage(format!("unknown request {name:?} {choices}")));
        };
        handler(self, request)
    }
}

fn answer<Request: DeserializeOwned, Reply: Serialize>(
    json: &str,
    work: impl FnOnce(Request) -> Result<Reply>,
) -> Result<String> {
    Ok(text(&work(parse(json)?)?))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(if json.trim().is_empty() { "{}" } else { json })
        .map_err(|error| Error::Usage(format!("the request is invalid: {error}")))
}

fn text(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("replies are plain data")
}
