//! The names under which the store keeps what each runner's last run found. They are part of its
//! format.

use testwake_policy::Runner;
use testwake_project::Setting;

pub const ALL: [Setting; 6] = [
    context(Runner::Jest),
    context(Runner::Vitest),
    context(Runner::Node),
    uncollected(Runner::Jest),
    uncollected(Runner::Vitest),
    uncollected(Runner::Node),
];

/// Its [`Context`](super::context::Context).
pub const fn context(runner: Runner) -> Setting {
    Setting::of_suite(match runner {
        Runner::Jest => "jest context",
        Runner::Vitest => "vitest context",
        _ => "node context",
    })
}

/// The files that look like tests, and that a run of the whole suite did not take.
pub const fn uncollected(runner: Runner) -> Setting {
    Setting::of_suite(match runner {
        Runner::Jest => "jest uncollected",
        Runner::Vitest => "vitest uncollected",
        _ => "node uncollected",
    })
}

/// What its transforms have read in watched runs. It describes this machine's cache, and is not merged.
pub const fn transforms(runner: Runner) -> Setting {
    Setting::of_suite(match runner {
        Runner::Jest => "jest transforms",
        Runner::Vitest => "vitest transforms",
        _ => "node transforms",
    })
}

/// The test files whose next run is not watched.
pub const fn suspects(runner: Runner) -> Setting {
    Setting::of_suite(match runner {
        Runner::Jest => "jest unwatched",
        Runner::Vitest => "vitest unwatched",
        _ => "node unwatched",
    })
}
