//! A project on disk. Internal to testwake: nothing here is a stable API. It knows nothing of tests.
//!
//! [`Project`] is a root folder with its store. The modules read what is in it: [`tree`] the files,
//! [`git`] the history, [`probes`] the inputs that are not in the tree. [`process`] starts programs.

pub mod concealing;
pub mod git;
pub mod parallel;
pub mod path_list;
pub mod paths;
pub mod probes;
pub mod process;
mod project;
mod stamp;
pub mod text;
pub mod tree;
mod variables;

pub use project::{IMPORT_HEAD, Progress, Project, REPORT_FOLDER, Reach, STATE_FOLDER, Setting};
pub use variables::{Variables, without_pnpm_folders};
