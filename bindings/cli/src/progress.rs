//! A progress line on standard error, for work that lasts longer than a moment.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use testwake::{Progress, Workspace};

use crate::console::Stream;

const MOMENT: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(100);

/// Does `work`, which must print nothing, and erases the line before it returns. `activity` is
/// shown until the core names a step.
pub fn show<T>(
    mut workspace: Workspace,
    err: &Stream,
    activity: &'static str,
    work: impl FnOnce(&Workspace) -> T,
) -> T {
    if !err.is_terminal() {
        return work(&workspace);
    }
    let latest = Arc::new(Mutex::new(None));
    let reported = Arc::clone(&latest);
    workspace.on_progress(move |progress| *reported.lock() = Some(progress));
    // A thread keeps the time, because a slow step such as git's reports nothing while it lasts.
    thread::scope(|scope| {
        let (_working, finished) = mpsc::channel();
        // The work matters more than its display, so a thread that cannot start is no error.
        let _ = thread::Builder::new().spawn_scoped(scope, || draw(finished, activity, &latest));
        work(&workspace)
    })
}

/// Draws until the sender of `finished` is dropped.
fn draw(finished: Receiver<()>, activity: &'static str, latest: &Mutex<Option<Progress>>) {
    let is_working_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !is_working_after(MOMENT) {
        return;
    }
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("a valid template");
    let line = ProgressBar::new_spinner().with_style(style);
    loop {
        let progress = *latest.lock();
        line.set_message(progress.map_or_else(|| activity.to_owned(), describe));
        line.tick();
        if !is_working_after(FRAME) {
            return line.finish_and_clear();
        }
    }
}

pub fn describe(progress: Progress) -> String {
    match progress {
        Progress { step, done: 0, total: 0, .. } => step.to_owned(),
        Progress { step, done, total: 0, .. } => format!("{step}: {done}"),
        Progress { step, done, total, .. } => format!("{step}: {done} of {total}"),
    }
}
