//! Runs the real program on imported graphs and real git repositories. It is one test program,
//! so that it links once.

mod explain;
mod gate;
mod git;
mod graph_file;
mod ingest;
mod lists;
mod manifest;
mod paths;
mod project;
mod ranking;
mod revision;
mod run;
mod sarif;
mod select;
mod store;
#[cfg(unix)]
mod terminal;
mod trust;
mod usage;
