//! Reads what `bazel query --output=streamed_jsonproto` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};
use testwake_graph::Digest;
use testwake_model::{Error, Result};

use crate::labels;

pub(crate) struct Targets(pub BTreeMap<String, Target>);

pub(crate) struct Target {
    pub kind: Kind,
    /// All that Bazel says of it, wherever in its file it stands.
    pub definition: Digest,
    pub inputs: BTreeSet<String>,
}

pub(crate) enum Kind {
    Rule(Rule),
    Source(PathBuf),
    /// A BUILD file, with every `.bzl` file that it loads, directly or not.
    Package {
        location: PathBuf,
        loads: Vec<String>,
    },
    /// A generated file or a group.
    Other,
}

pub(crate) struct Rule {
    pub class: String,
    /// With a test's size, which a `test_suite` filters by too.
    pub tags: Vec<String>,
    /// The external inputs that a BUILD file of the main repository names itself.
    pub stated_externals: Vec<String>,
}

impl Rule {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

/// The part of a record that we look into. Every other field is only hashed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    name: String,
    location: String,
    rule_class: Option<String>,
    attribute: Vec<Map<String, Value>>,
    rule_input: Vec<String>,
    generating_rule: Option<String>,
    included_package_group: Vec<String>,
    package_group: Vec<String>,
    subinclude: Vec<String>,
    package_contains_errors: Option<bool>,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    #[serde(
        alias = "sourceFile",
        alias = "generatedFile",
        alias = "packageGroup",
        alias = "environmentGroup"
    )]
    rule: Record,
}

impl Record {
    fn attribute(&self, name: &str) -> Option<&Map<String, Value>> {
        self.attribute.iter().find(|attribute| attribute.get("name").is_some_and(|own| own == name))
    }

    fn strings(&self, name: &str) -> impl Iterator<Item = &str> {
        let field = |key| self.attribute(name).and_then(|attribute| attribute.get(key));
        let list = field("stringListValue").and_then(Value::as_array).into_iter().flatten();
        list.chain(field("stringValue")).filter_map(Value::as_str)
    }

    fn file(&self) -> PathBuf {
        labels::repaired(self.location.rsplitn(3, ':').last().unwrap_or_default()).into()
    }

    fn rule(&self, class: String) -> Rule {
        let is_stated = |attribute: &&Map<_, _>| {
            attribute.get("explicitlySpecified") == Some(&Value::Bool(true))
        };
        let is_main = labels::in_main(&labels::normal(&self.name)).is_some();
        let stated = Vec::from_iter(self.attribute.iter().filter(is_stated).filter(|_| is_main));
        let stated = serde_json::to_string(&stated).unwrap_or_default();
        let named = self.rule_input.iter().filter(|input| stated.contains(&format!("\"{input}\"")));
        let mut stated_externals: Vec<_> = named.map(|input| labels::normal(input)).collect();
        stated_externals.retain(|label| labels::repository(label).is_some());
        let tags = self.strings("tags").chain(self.strings("size")).map(str::to_owned).collect();
        Rule { class, tags, stated_externals }
    }

    fn target(mut self, kind: &str) -> Target {
        // It holds the line of the macro's call.
        self.attribute.retain(|attribute| {
            attribute.get("name").is_none_or(|name| name != "generator_location")
        });
        let groups = self.strings("visibility").filter(|label| {
            !["//visibility:", ":__pkg__", ":__subpackages__"]
                .iter()
                .any(|part| label.contains(part))
        });
        // Bazel lists none of these as an input.
        let unlisted = groups.chain(
            self.strings("toolchain").filter(|_| self.rule_class.as_deref() == Some("toolchain")),
        );
        let listed = [&self.rule_input, &self.included_package_group, &self.package_group];
        let listed = listed.into_iter().flatten().chain(&self.generating_rule);
        let inputs: BTreeSet<String> =
            listed.map(String::as_str).chain(unlisted).map(labels::normal).collect();
        let text = serde_json::to_string(&(&self.attribute, &self.rest)).unwrap_or_default();
        let definition = Digest::of_value(&(kind, &self.rule_class, text, &inputs));
        let kind = match self.rule_class.clone() {
            Some(class) => Kind::Rule(self.rule(class)),
            None if self.package_contains_errors.is_some() => Kind::Package {
                location: self.file(),
                loads: self.subinclude.iter().map(|loaded| labels::normal(loaded)).collect(),
            },
            None if kind == "SOURCE_FILE" => Kind::Source(self.file()),
            None => Kind::Other,
        };
        Target { kind, definition, inputs }
    }
}

impl Targets {
    pub fn read(output: impl BufRead) -> Result<Self> {
        let mut targets = BTreeMap::new();
        for line in output.split(b'\n') {
            let line = line.map_err(Error::io("the output of `bazel query`"))?;
            // A wrapper script may print lines of its own.
            if !line.starts_with(b"{") {
                continue;
            }
            let Line { kind, rule } = serde_json::from_str(&String::from_utf8_lossy(&line))
                .map_err(|error| {
                    Error::Runner(format!("cannot understand the output of `bazel query`: {error}"))
                })?;
            targets.insert(labels::normal(&rule.name), rule.target(&kind));
        }
        if targets.is_empty() {
            return Err(Error::Runner(
                "`bazel query` printed no target; add a BUILD file, or drop `query --output_file` from the bazelrc".into(),
            ));
        }
        Ok(Self(targets))
    }

    pub fn rules(&self) -> impl Iterator<Item = (&str, &Rule)> {
        self.0.keys().filter_map(|label| Some((label.as_str(), self.rule(label)?)))
    }

    pub fn rule(&self, label: &str) -> Option<&Rule> {
        match &self.0.get(label)?.kind {
            Kind::Rule(rule) => Some(rule),
            _ => None,
        }
    }

    /// What `bazel test //...` runs: a `manual` test only if a `test_suite` names it.
    pub fn tests(&self) -> BTreeSet<&str> {
        let wanted = |(label, rule): &(&str, &Rule)| {
            labels::in_main(label).is_some() && !rule.has_tag("manual")
        };
        let mut pending: Vec<(&str, &Rule)> = self.rules().filter(wanted).collect();
        let (mut tests, mut suites) = (BTreeSet::new(), BTreeSet::new());
        while let Some((label, rule)) = pending.pop() {
            if rule.class.ends_with("_test") {
                tests.insert(label);
            } else if rule.class == "test_suite" && suites.insert(label) {
                let members = self.0[label].inputs.iter();
                let members =
                    members.filter_map(|member| Some((member.as_str(), self.rule(member)?)));
                pending.extend(members.filter(|(_, member)| admits(rule, member)));
            }
        }
        tests
    }
}

/// A suite's tags filter its own tests, and not those of the suites in it.
fn admits(suite: &Rule, member: &Rule) -> bool {
    member.class == "test_suite"
        || suite.tags.iter().all(|tag| match tag.strip_prefix('-') {
            Some(unwanted) => !member.has_tag(unwanted),
            None => tag == "manual" || member.has_tag(tag.trim_start_matches('+')),
        })
}
