//! SARIF 2.1.0: a scanner's, cut down to what is new, and our own for the manifest.

mod meaning;

use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use testwake_policy::Finding;
use testwake_project::{paths, text};

const VERSION: &str = "2.1.0";

/// What a relative URI's path may not hold.
const RESERVED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b':')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

pub struct Sarif(Value);

fn uri(path: &str) -> String {
    utf8_percent_encode(path, RESERVED).to_string()
}

/// The path from `root` that a URI names.
fn path_of(uri: &str, root: &Path) -> String {
    let path = uri.strip_prefix("file://").or_else(|| uri.strip_prefix("file:")).unwrap_or(uri);
    let path = percent_decode_str(path).decode_utf8_lossy().replace('\\', "/");
    paths::relative(root, &paths::tidy(&root.join(path)))
}

impl Sarif {
    /// The error continues "its output".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = text::decode(bytes).map_err(|problem| format!("is not text: {problem}"))?;
        let mut log: Value =
            serde_json::from_str(&text).map_err(|error| format!("is not SARIF: {error}"))?;
        let is_run = |run: &Value| {
            let results = run.get("results").and_then(Value::as_array);
            run["tool"]["driver"]["name"].is_string()
                && results.is_none_or(|it| it.iter().all(Value::is_object))
        };
        let is_current = log["version"] == VERSION;
        let runs = log.get_mut("runs").and_then(Value::as_array_mut);
        let runs = runs.filter(|runs| is_current && !runs.is_empty() && runs.iter().all(is_run));
        let runs = runs.ok_or(format!(
            "is not SARIF {VERSION}: it needs `version`, and `runs` that name their tool"
        ))?;
        for run in runs {
            meaning::failure(run).map_or(Ok(()), Err)?;
            // An absent result is one of an earlier scan, which this one no longer finds.
            let results = run["results"].as_array().into_iter().flatten();
            let present = results.filter(|result| result["baselineState"] != "absent");
            run["results"] = present.map(|result| meaning::completed(run, result)).collect();
        }
        Ok(Self(log))
    }

    pub fn json(&self) -> &Value {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0["runs"].as_array().into_iter().flatten().all(|run| run["results"][0].is_null())
    }

    fn runs(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0["runs"].as_array_mut().into_iter().flatten()
    }

    /// One for each result of a scan that ran in `root`. Their locations become relative to it.
    pub fn findings(&mut self, root: &Path) -> Vec<Finding> {
        let (mut findings, mut files) = (Vec::new(), FxHashMap::default());
        for run in self.runs() {
            let artifacts = run["artifacts"].clone();
            for result in run.get_mut("results").and_then(Value::as_array_mut).into_iter().flatten()
            {
                let text = |pointer: &str| result.pointer(pointer).and_then(Value::as_str);
                let mut message =
                    text("/message/text").or(text("/message/id")).unwrap_or_default().to_owned();
                message.extend(result.pointer("/message/arguments").map(Value::to_string));
                let mut finding = Finding {
                    rule: text("/ruleId").unwrap_or_default().to_owned(),
                    message: message.replace(&*root.to_string_lossy(), ""),
                    serious: meaning::is_serious(result),
                    ..Finding::default()
                };
                if let Some(place) =
                    result.pointer_mut("/locations/0/physicalLocation").filter(|it| it.is_object())
                {
                    let location = &place["artifactLocation"];
                    let listed = || {
                        artifacts[location["index"].as_u64()? as usize]["location"]["uri"].as_str()
                    };
                    if let Some(named) = location["uri"].as_str().or_else(listed) {
                        finding.path = path_of(named, root);
                        let lines = files
                            .entry(finding.path.clone())
                            .or_insert_with(|| lines_of(&root.join(&finding.path)));
                        let line = place["region"]["startLine"]
                            .as_u64()
                            .and_then(|it| lines.get((it as usize).checked_sub(1)?));
                        finding.line = line.cloned().unwrap_or_default();
                        place["artifactLocation"] = json!({"uri": uri(&finding.path)});
                    }
                }
                findings.push(finding);
            }
        }
        findings
    }

    /// Keeps the results that `new` marks, and counts those that should stop a merge.
    pub fn keep(&mut self, new: &[bool]) -> usize {
        let (mut new, mut serious) = (new.iter(), 0);
        for run in self.runs().filter_map(Value::as_object_mut) {
            // An invocation may list the whole environment.
            run.remove("invocations");
            let mut results = run
                .remove("results")
                .and_then(|it| serde_json::from_value::<Vec<Value>>(it).ok())
                .unwrap_or_default();
            results.retain(|_| new.next() == Some(&true));
            for result in &mut results {
                result["baselineState"] = "new".into();
                serious += usize::from(meaning::is_serious(result));
            }
            run.insert("results".into(), results.into());
        }
        serious
    }
}

fn lines_of(file: &Path) -> Vec<String> {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}

/// A log of our own warnings about the file at `path`. Each has its rule, its line and its message.
pub fn of_warnings<'w>(
    warnings: impl Iterator<Item = (Value, usize, &'w str)>,
    path: &str,
) -> Value {
    let result = |(rule, line, message): (Value, usize, &str)| {
        let place = json!({"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line}});
        json!({"ruleId": rule, "level": "warning", "message": {"text": message}, "locations": [{"physicalLocation": place}]})
    };
    let tool = json!({"driver": {"name": "testwake", "version": env!("CARGO_PKG_VERSION")}});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": VERSION,
        "runs": [{"tool": tool, "results": warnings.map(result).collect::<Vec<_>>()}],
    })
}
