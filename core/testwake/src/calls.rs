//! Requests by name, as JSON text, for bindings that cannot hold Rust's types.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use testwake_policy::near;

use crate::{
    Changes, Error, Explanation, Result, SelectRequest, ShardPlan, Subject, TestResult, Workspace,
};

type Handler = fn(&Workspace, &str) -> Result<String>;

/// Clients rely on these names: only add to them.
const CALLS: &[(&str, Handler)] = &[
    ("select", |workspace, json| answer(json, |request| workspace.select(&request))),
    ("explain", |workspace, json| answer(json, |request| explain(workspace, request))),
    ("plan", |workspace, json| answer(json, |request| plan(workspace, request))),
    ("scan", |workspace, json| answer(json, |request| workspace.scan(&request))),
    ("run", |workspace, json| answer(json, |request| workspace.run(&request))),
    ("ingest", |workspace, json| answer(json, |Ingest { results }| workspace.ingest(&results))),
    ("ingest_junit", |workspace, json| {
        answer(json, |IngestJunit { files }| workspace.ingest_junit(&files))
    }),
    ("gate", |workspace, json| answer(json, |request| workspace.gate(&request))),
    ("replay", |workspace, json| answer(json, |request| workspace.replay(&request))),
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
#[serde(expecting = "an object with \"test\"")]
struct Explain {
    test: String,
    selection: Option<String>,
    #[serde(flatten)]
    select: Map<String, Value>,
}

fn explain(workspace: &Workspace, request: Explain) -> Result<Explanation> {
    let fresh: SelectRequest = parse(&text(&request.select))?;
    let subject = match request.selection {
        None => Subject::Fresh(fresh),
        Some(id) if fresh.changes == Changes::SinceLastPass => Subject::Saved(id),
        Some(_) => {
            let problem = "a saved `selection` has its own changes; drop `files` and `base`";
            return Err(Error::Usage(problem.into()));
        }
    };
    workspace.explain(&request.test, &subject)
}

#[derive(Deserialize)]
#[serde(expecting = "an object with \"shards\"")]
struct Plan {
    shards: u32,
    #[serde(flatten)]
    select: Map<String, Value>,
}

fn plan(workspace: &Workspace, request: Plan) -> Result<ShardPlan> {
    workspace.plan_shards(&parse(&text(&request.select))?, request.shards)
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
    let json = if json.trim().is_empty() { "{}" } else { json };
    let invalid = |problem: String| Error::Usage(format!("the request is invalid: {problem}"));
    let mut reader = serde_json::Deserializer::from_str(json);
    let request = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        // Whoever called a binding never saw this text, so a place in it tells nothing.
        let problem = error.to_string();
        match problem.rsplit_once(" at line ") {
            Some((start, _)) if error.inner().is_data() => invalid(start.to_owned()),
            _ => invalid(problem),
        }
    })?;
    reader.end().map_err(|error| invalid(error.to_string()))?;
    Ok(request)
}

fn text(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("replies are plain data")
}
