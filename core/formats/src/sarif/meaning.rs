//! What SARIF 2.1.0 says that a run and its results mean. The numbers are its sections.

use serde_json::Value;

/// The keys under which a tool describes results or notifications, and a run reconfigures them.
struct Table {
    descriptors: &'static str,
    overrides: &'static str,
}

const RULES: Table = Table { descriptors: "rules", overrides: "ruleConfigurationOverrides" };
const NOTIFICATIONS: Table =
    Table { descriptors: "notifications", overrides: "notificationConfigurationOverrides" };

/// The kinds of result that state no problem (3.27.9).
const HARMLESS_KINDS: [&str; 5] = ["pass", "open", "informational", "notApplicable", "review"];

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn item<'v>(list: &'v Value, index: &Value) -> Option<&'v Value> {
    items(list).get(usize::try_from(index.as_u64()?).ok()?)
}

fn with_same<'v>(key: &str, reference: &Value, list: &'v Value) -> Option<&'v Value> {
    items(list).iter().find(|each| reference[key].is_string() && each[key] == reference[key])
}

impl Table {
    /// The descriptor that a reference names, in the driver or in an extension (3.52, 3.54).
    fn descriptor<'v>(&self, run: &'v Value, reference: &Value) -> Option<&'v Value> {
        let (extensions, named) = (&run["tool"]["extensions"], &reference["toolComponent"]);
        let component = item(extensions, &named["index"])
            .or_else(|| with_same("guid", named, extensions))
            .or_else(|| with_same("name", named, extensions))
            .unwrap_or(&run["tool"]["driver"]);
        let descriptors = &component[self.descriptors];
        // An id may have one more part than its descriptor's, as `CA5350/md5` has.
        let of_parent = || {
            let (parent, _) = reference["id"].as_str()?.rsplit_once('/')?;
            items(descriptors).iter().find(|descriptor| descriptor["id"] == parent)
        };
        item(descriptors, &reference["index"])
            .or_else(|| with_same("guid", reference, descriptors))
            .or_else(|| with_same("id", reference, descriptors))
            .or_else(of_parent)
    }

    /// The level of what states none: the invocation's override, or the default (3.27.10, 3.58.6).
    fn level<'v>(&self, run: &'v Value, invocation: &'v Value, reference: &Value) -> &'v str {
        let configured = self.descriptor(run, reference).and_then(|descriptor| {
            let applies = |entry: &&Value| {
                let named = self.descriptor(run, &entry["descriptor"]);
                named.is_some_and(|named| std::ptr::eq(named, descriptor))
            };
            let mut overrides = items(&invocation[self.overrides]).iter().filter(applies);
            let overridden = overrides.find_map(|entry| entry["configuration"]["level"].as_str());
            overridden.or(descriptor["defaultConfiguration"]["level"].as_str())
        });
        configured.unwrap_or("warning")
    }
}

/// Why the run's results cannot be taken as complete, if they cannot (3.14.23, 3.20.14, 3.20.21).
pub(super) fn failure(run: &Value) -> Option<String> {
    for invocation in items(&run["invocations"]) {
        let is_error = |notification: &&Value| {
            let configured = || NOTIFICATIONS.level(run, invocation, &notification["descriptor"]);
            notification["level"].as_str().unwrap_or_else(configured) == "error"
        };
        let lists = ["toolExecutionNotifications", "toolConfigurationNotifications"];
        if let Some(error) = lists.iter().flat_map(|key| items(&invocation[key])).find(is_error) {
            let message = error["message"]["text"].as_str().unwrap_or("it met an error");
            return Some(format!("says that the scan did not succeed: {message}"));
        } else if invocation["executionSuccessful"] == false {
            return Some("says that the scan did not succeed".into());
        }
    }
    if !items(&run["externalPropertyFileReferences"]["results"]).is_empty() {
        return Some("keeps its results in other files, which the gate does not read".into());
    }
    (!run["results"].is_array()).then(|| "has no list of `results`, so nothing was scanned".into())
}

/// The result with its `ruleId` and `level` written out, so that it can be read without its run.
pub(super) fn completed(run: &Value, result: &Value) -> Value {
    let mut reference = Value::Object(result["rule"].as_object().cloned().unwrap_or_default());
    for (key, shorthand) in [("id", "ruleId"), ("index", "ruleIndex")] {
        if reference[key].is_null() {
            reference[key] = result[shorthand].clone();
        }
    }
    let described = || RULES.descriptor(run, &reference)?["id"].as_str();
    let mut completed = result.clone();
    if let Some(id) = reference["id"].as_str().or_else(described) {
        completed["ruleId"] = id.into();
    }
    if result["level"].is_null() && !has_harmless_kind(result) {
        // A run's only invocation is that of every result (3.48.6).
        let invocation = match items(&run["invocations"]) {
            [only] => Some(only),
            _ => item(&run["invocations"], &result["provenance"]["invocationIndex"]),
        };
        completed["level"] =
            RULES.level(run, invocation.unwrap_or(&Value::Null), &reference).into();
    }
    completed
}

fn has_harmless_kind(result: &Value) -> bool {
    HARMLESS_KINDS.iter().any(|&kind| result["kind"] == kind)
}

/// Whether a [`completed`] result stops a merge. A suppression that is rejected or still under
/// review leaves it standing (3.35.3).
pub(super) fn is_serious(result: &Value) -> bool {
    let is_mild = result["level"] == "note" || result["level"] == "none";
    let suppressions = items(&result["suppressions"]);
    let holds = |each: &Value| each["status"].is_null() || each["status"] == "accepted";
    let is_suppressed = !suppressions.is_empty() && suppressions.iter().all(holds);
    !(is_mild || is_suppressed || has_harmless_kind(result))
}
