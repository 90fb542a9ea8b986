//! Which environment variables a run depends on.

use testwake_project::probes::Environment;

/// The variables that this process was started with, and as text those that the runner or its
/// configuration has set since. Only the first can be compared with another process's.
pub(super) fn split(now: &Environment) -> (Environment, String) {
    let inherited = inherited().unwrap_or_else(|| {
        let is_the_runners = |name: &str, value: &str| {
            matches!((name, value), ("NODE_ENV", "test") | ("TEST" | "VITEST", "true"))
        };
        let mut rest = now.clone();
        rest.retain(|name, value| !is_the_runners(name, value));
        rest
    });
    let added = now.iter().filter(|(name, value)| inherited.get(*name) != Some(value));
    let added = serde_json::to_string(&Vec::from_iter(added)).expect("variables are text");
    (inherited, added)
}

/// Only Linux keeps them.
fn inherited() -> Option<Environment> {
    let bytes = std::fs::read("/proc/self/environ").ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let pairs = text.split('\0').filter_map(|it| it.split_once('='));
    Some(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}
