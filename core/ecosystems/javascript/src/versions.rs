//! The versions of Jest and Vitest whose internals the plugins know.

use std::path::Path;

use serde::Deserialize;
use testwake_policy::Runner;

/// The line for the user, if the runner whose `package.json` this is cannot have the plugin.
pub fn unsupported(runner: Runner, manifest: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Manifest {
        version: String,
    }
    let Manifest { version } = serde_json::from_slice(&std::fs::read(manifest).ok()?).ok()?;
    let (name, known, spelled) = match runner {
        Runner::Jest => ("Jest", (29, 0)..(31, 0), "29 and 30"),
        _ => ("Vitest", (3, 2)..(6, 0), "3.2 to 5"),
    };
    let mut numbers = version.split('.').map(|part| part.parse::<u32>().unwrap_or_default());
    let found = (numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default());
    (!known.contains(&found)).then(|| {
        format!("every test runs, since this is {name} {version}, and testwake supports {spelled}")
    })
}
