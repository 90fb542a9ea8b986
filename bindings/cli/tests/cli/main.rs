//! Runs the real program on imported graphs and real git repositories. It is one test program,
//! so that it links once.

mod explain;
mod git;
mod graph_file;
mod paths;
mod project;
mod ranking;
mod select;
mod store;
#[cfg(unix)]
mod terminal;
mod usage;
