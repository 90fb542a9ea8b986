//! `replay`: what selecting would have saved, and missed, on a project's own history.
//!
//! | Module | Job |
//! |---|---|
//! | `history` | Goes through the commits |
//! | `sandbox` | The temporary clone, and the request as it applies there |
//! | `runs` | The selected run and the full run of one commit |
//! | `backup` | Undoes what a run did to the clone |
//! | `leaks` | Refuses tests that use the user's checkout |
//! | `supervising`, `system` | CPU time, leftover processes and Ctrl-C |
//! | `tally`, `page` | The reply, and its page |

#[cfg(unix)]
mod backup;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod leaks;
#[cfg(unix)]
mod page;
mod reply;
#[cfg(unix)]
mod runs;
#[cfg(unix)]
mod sandbox;
#[cfg(unix)]
mod supervising;
#[cfg(unix)]
mod system;
#[cfg(unix)]
mod tally;

#[cfg(unix)]
pub use history::replay;
pub use reply::{Replay, ReplayCause, ReplayRequest, ReplayedCommit};

#[cfg(not(unix))]
pub fn replay(_: &testwake_project::Project, _: &ReplayRequest) -> crate::Result<Replay> {
    Err(crate::Error::Usage("replay needs Linux or another Unix".into()))
}
