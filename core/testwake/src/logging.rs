//! Logging, for finding out why testwake did what it did.

use std::sync::Once;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

/// A level such as `debug`, or levels by target such as `testwake_engine=trace,info`.
const VARIABLE: &str = "TESTWAKE_LOG";

/// Sends the log to standard error if the variable asks for it. A subscriber of the host's own stays.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let Some(levels) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else { return };
        match levels.parse::<Targets>() {
            Ok(targets) => {
                let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
                let lines = lines.with_timer(tracing_subscriber::fmt::time::uptime());
                let _ = tracing::subscriber::set_global_default(
                    tracing_subscriber::registry().with(lines).with(targets),
                );
            }
            Err(error) => eprintln!("testwake: {VARIABLE} is ignored: {error}"),
        }
    });
}
