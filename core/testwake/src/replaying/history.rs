//! Finds the range of commits, and goes through it.

use testwake_model::words::count;
use testwake_model::{Error, Result};
use testwake_project::Project;
use testwake_project::git::{Checkout, Commit};

use super::leaks;
use super::page::{self, Destination};
use super::reply::{self, Replay, ReplayRequest};
use super::runs::{Replayer, Stop};
use super::sandbox::{Sandbox, git_error};
use super::supervising::{self, Interrupts, Supervisor};
use super::tally::Tally;

const USUAL_COMMITS: usize = 20;

const SETUP_ADVICE: &str = "The clone has only what git tracks. Whatever else the tests need, such as \
    node_modules or a configured build tree, is the job of --setup, as in --setup 'npm ci'";

pub fn replay(project: &Project, request: &ReplayRequest) -> Result<Replay> {
    project.need_files("replay history", "select with a list of files")?;
    if request.commits == Some(0) {
        return Err(Error::Usage("the number of commits must be 1 or more".into()));
    }
    let destination = Destination::new(project, request.output.as_deref())?;
    let checkout = Checkout::around(project.root()).map_err(git_error)?;
    let commits = range(&checkout, request)?;

    // It is dropped last, so that a signal takes effect once the clone is gone.
    let _interrupts = Interrupts::defer();
    let sandbox = Sandbox::new(project, checkout, request)?;
    leaks::check_request(&sandbox)?;
    let work = |supervisor: &Supervisor| replay_each(project, &sandbox, supervisor, &commits);
    let mut replay = supervising::supervise(work)??;
    replay.page = destination.write(&page::html(&replay))?;
    Ok(replay)
}

/// The commits to replay, after the one that seeds the store.
fn range(checkout: &Checkout, request: &ReplayRequest) -> Result<Vec<Commit>> {
    let last = request.to.as_deref().unwrap_or("HEAD");
    let most = request.commits.unwrap_or(USUAL_COMMITS).saturating_add(1);
    let commits = checkout.first_parents(last, most).map_err(git_error)?;
    let (wanted, found) = (request.commits.unwrap_or(1), commits.len());
    if found > wanted {
        return Ok(commits);
    }
    let fix = match checkout.how_to_deepen() {
        Some(fix) => format!("this clone is shallow, so {fix}"),
        None if found > 1 => format!("give --commits {} or fewer", found - 1),
        None => "replay a later commit".to_owned(),
    };
    Err(Error::Git(format!(
        "replaying {} takes one more to seed the store, and the first-parent history of `{last}` has only {found}; {fix}",
        count(wanted, "commit"),
    )))
}

fn replay_each(
    project: &Project,
    sandbox: &Sandbox<'_>,
    supervisor: &Supervisor,
    commits: &[Commit],
) -> Result<Replay> {
    let mut replayer = Replayer::new(sandbox, supervisor);
    let (mut tally, mut last_failure) = (Tally::new(&commits[0]), None);
    for (number, commit) in commits.iter().enumerate() {
        match number {
            0 => project.progress("seeding the store", 0, 0),
            _ => project.progress("replaying commit", number, commits.len() - 1),
        }
        let replayed = replayer.replay(commit, tally.failing_unnoticed());
        supervising::check_interrupts()?;
        match replayed {
            Ok(runs) => tally.add(commit, runs),
            Err(Stop::Replay(error)) => return Err(error),
            Err(Stop::Commit(error)) => {
                tally.pass_over(commit, error.to_string());
                last_failure = Some((commit, error));
            }
        }
    }
    match last_failure.filter(|_| tally.is_empty()) {
        None => Ok(tally.finish()),
        Some((commit, error)) => {
            let message =
                format!("no commit could be replayed; at {}, {error}", reply::short(&commit.id));
            Err(match error {
                Error::Usage(_) => Error::Usage(message),
                Error::Git(_) => Error::Git(message),
                _ => Error::Runner(format!("{message}\n{SETUP_ADVICE}")),
            })
        }
    }
}
