//! Reads a manifest. An error names the line and the key.

use crate::{Argv, Manifest, Name, Runner, RunnerSettings, Step, near};

impl Manifest {
    /// The error says what is wrong and where; the caller names the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(r#"the file is empty; the least that it can hold is {"version": 1}"#.into());
        }
        // Serde would fill a struct from a list, too.
        if text.trim_start().starts_with('[') {
            return Err("line 1: expected an object, found a list".into());
        }
        let mut reader = serde_json::Deserializer::from_str(text);
        let manifest: Self = serde_path_to_error::deserialize(&mut reader)
            .map_err(|error| describe(&error.path().to_string(), error.inner()))?;
        reader.end().map_err(|error| describe(".", &error))?;

        let steps = |steps: &'_ [Step]| steps.iter().map(|it| it.id.clone()).collect();
        let rules = manifest.rules.iter().map(|it| it.id.clone()).collect();
        for (key, ids) in [
            ("rules", rules),
            ("checks", steps(&manifest.checks)),
            ("scans", steps(&manifest.scans)),
        ] {
            refuse_repeats(text, key, ids)?;
        }
        manifest.check_runners(text)?;
        Ok(manifest)
    }

    fn check_runners(&self, text: &str) -> Result<(), String> {
        let refuse = |word: &str, problem: String| {
            Err(format!("line {}: {problem}", line_of(text, word, 0)))
        };
        if self.runner.name.is_some() {
            return refuse("name", r#"runner.name: only an entry of "suites" has a name"#.into());
        } else if !self.suites.is_empty() && self.runner != RunnerSettings::default() {
            return refuse("suites", r#"suites: give "runner" or "suites", not both"#.into());
        }
        let suites =
            self.suites.iter().enumerate().map(|(at, suite)| (format!("suites[{at}]"), suite));
        let mut names = Vec::new();
        for (key, suite) in suites.clone() {
            let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
            match suite.suite_name() {
                None => return refuse("suites", format!(r#"{key}: the key "name" is missing"#)),
                Some(name) if !name.chars().all(is_plain) || name.starts_with('.') => {
                    return refuse(
                        name,
                        format!(
                            "{key}.name: {name:?} must be letters, digits, `-`, `_` and inner dots"
                        ),
                    );
                }
                Some(name) if names.contains(&name) => {
                    return refuse(name, format!("{key}.name: {name:?} is used twice"));
                }
                Some(name) if suite.kind.is_none() => {
                    return refuse(name, format!(r#"{key}: the key "kind" is missing"#));
                }
                Some(name) => names.push(name),
            }
        }
        for (key, runner) in suites.chain([("runner".to_owned(), &self.runner)]) {
            let is_command = runner.kind == Some(Runner::Command);
            if is_command
                && (runner.list.is_none() || runner.run.is_none() && runner.each.is_none())
            {
                return refuse(
                    "command",
                    format!(r#"{key}: the kind "command" needs "list", and "run" or "each""#),
                );
            } else if runner.each.is_some() && runner.run.is_some() {
                return refuse("each", format!(r#"{key}: give "run" or "each", not both"#));
            } else if runner.each.is_some() && !is_command {
                return refuse("each", format!(r#"{key}.each: only the kind "command" takes it"#));
            }
        }
        let rules = self.rules.iter().enumerate().map(|(at, rule)| ("rules", at, &rule.suite));
        let entries = self
            .unconditional
            .iter()
            .enumerate()
            .map(|(at, entry)| ("unconditional", at, &entry.suite));
        for (key, at, suite) in rules.chain(entries) {
            if let Some(Name(name)) =
                suite.as_ref().filter(|name| !names.contains(&name.0.as_str()))
            {
                let hint = if names.is_empty() {
                    r#"(there are no "suites")"#.into()
                } else {
                    near::choices(name, &names)
                };
                return refuse(name, format!("{key}[{at}].suite: unknown suite {name:?} {hint}"));
            }
        }
        Ok(())
    }

    /// What an invalid manifest still says of how to run, so that a slip elsewhere turns no check
    /// off. With it come the keys that it seems to have and that cannot be read.
    pub fn salvage(text: &str) -> (Self, Vec<&'static str>) {
        let whole: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let (mut kept, mut lost) = (serde_json::json!({"version": 1}), Vec::new());
        for key in ["runner", "suites", "checks", "scans", "coverage", "smoke", "tiers"] {
            let alone = serde_json::json!({"version": 1, key: whole.get(key)});
            if whole.get(key).is_some() && Self::parse(&alone.to_string()).is_ok() {
                kept[key] = whole[key].clone();
            } else if text.contains(&format!("\"{key}\"")) {
                lost.push(key);
            }
        }
        if kept.get("suites").is_some()
            && kept.as_object_mut().and_then(|keys| keys.remove("runner")).is_some()
        {
            lost.push("runner");
        }
        (Self::parse(&kept.to_string()).unwrap_or_default(), lost)
    }

    /// Adds to this manifest what [`Self::salvage`] found in a later one, and gives up nothing.
    pub fn with_salvaged(mut self, salvaged: Self) -> Self {
        for (steps, more) in
            [(&mut self.checks, salvaged.checks), (&mut self.scans, salvaged.scans)]
        {
            let is_new = |step: &Step| steps.iter().all(|kept| kept.run != step.run);
            steps.extend(Vec::from_iter(more.into_iter().filter(is_new)));
        }
        let is_new = |command: &Argv| !self.smoke.contains(command);
        self.smoke.extend(Vec::from_iter(salvaged.smoke.into_iter().filter(is_new)));
        self.coverage = self.coverage.or(salvaged.coverage);
        if self.runner == RunnerSettings::default() && self.suites.is_empty() {
            self.runner = salvaged.runner;
        }
        if self.runner == RunnerSettings::default() {
            let is_new =
                |suite: &RunnerSettings| self.suites.iter().all(|kept| kept.name != suite.name);
            self.suites.extend(Vec::from_iter(salvaged.suites.into_iter().filter(is_new)));
        }
        self
    }
}

fn refuse_repeats(text: &str, key: &str, ids: Vec<Name>) -> Result<(), String> {
    let Some(at) = (0..ids.len()).find(|&at| ids[..at].contains(&ids[at])) else { return Ok(()) };
    let list = text.find(&format!("\"{key}\"")).unwrap_or(0);
    let line = text[..list].matches('\n').count() + line_of(&text[list..], &ids[at].0, 1);
    Err(format!("line {line}: {key}[{at}].id: {:?} is used twice", ids[at].0))
}

/// The line of a JSON string's appearance after `skipped` others.
fn line_of(text: &str, string: &str, skipped: usize) -> usize {
    let quoted = serde_json::Value::from(string).to_string();
    let at = text.match_indices(&quoted).nth(skipped).map_or(0, |(at, _)| at);
    1 + text[..at].matches('\n').count()
}

fn describe(path: &str, error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    // Serde quotes the unknown name and then the valid ones.
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let problem = match quoted[..] {
        [name, ref valid @ ..] if message.starts_with("unknown field") => {
            format!("unknown key {name:?} {}", near::choices(name, valid))
        }
        [name, ref valid @ ..] if message.starts_with("unknown variant") => {
            format!("unknown value {name:?} {}", near::choices(name, valid))
        }
        [name] if message.starts_with("missing field") => format!("the key {name:?} is missing"),
        [name] if message.starts_with("duplicate field") => format!("the key {name:?} is repeated"),
        _ if error.is_syntax() || error.is_eof() => format!("malformed JSON: {message}"),
        _ => message.replace("a sequence", "a list").replace("a map", "an object"),
    };
    let path = path.trim_end_matches(['.', '?']);
    let key = if path.is_empty() { String::new() } else { format!("{path}: ") };
    format!("line {}: {key}{problem}", error.line())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_line_and_the_key() {
        for (text, expected) in [
            ("{}", r#"line 1: the key "version" is missing"#),
            ("[1]", "line 1: expected an object"),
            ("{\"version\": 2}", "line 1: version: this testwake reads version 1, not 2"),
            ("{\"version\": 1,\n\"rule\": []}", r#"line 2: rule: unknown key "rule""#),
            ("{\"version\": 1,\n\"rule\": []}", r#"did you mean "rules"?"#),
            ("{\"version\": 1,\n\"runner\": {\"kind\": \"mesno\"}}", r#"did you mean "meson"?"#),
            (
                "{\"version\": 1,\n\n\"fallback_globs\": [\"a[\"]}",
                "line 3: fallback_globs[0]: \"a[\" is no",
            ),
            (
                "{\"version\": 1, \"smoke\": [\"a b\"]}",
                "smoke[0]: invalid type: string \"a b\", expected a list",
            ),
            ("{\"version\": 1,}", "malformed JSON: trailing comma"),
            ("{\"version\": 1} {}", "malformed JSON: trailing characters"),
            ("{\"version\": 1, \"tiers\": {\"pr\": {\"repetitions\": 0}}}", "tiers.pr.repetitions"),
            ("{\"version\": 1,\n\"runner\": {\"kind\": \"command\"}}", "line 2: runner: the kind"),
            (
                "{\"version\": 1, \"rules\": [\n{\"id\": \"a\", \"globs\": []},\n{\"id\": \"a\", \"globs\": []}]}",
                r#"line 3: rules[1].id: "a" is used twice"#,
            ),
            (
                r#"{"version": 1, "suites": [{"kind": "jest"}]}"#,
                r#"suites[0]: the key "name" is missing"#,
            ),
            (
                r#"{"version": 1, "suites": [{"name": "a"}]}"#,
                r#"suites[0]: the key "kind" is missing"#,
            ),
            (r#"{"version": 1, "suites": [{"name": "a/b"}]}"#, r#"suites[0].name: "a/b" must be"#),
            (
                r#"{"version": 1, "runner": {"kind": "jest"}, "suites": [{"name": "a"}]}"#,
                "not both",
            ),
            (
                r#"{"version": 1, "suites": [{"name": "a", "kind": "jest"}, {"name": "a"}]}"#,
                r#"suites[1].name: "a" is used twice"#,
            ),
            (
                r#"{"version": 1, "suites": [{"name": "web", "kind": "jest"}], "unconditional": [{"test": "a", "suite": "wbe"}]}"#,
                r#"unconditional[0].suite: unknown suite "wbe""#,
            ),
        ] {
            let message = Manifest::parse(text).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }
}
