//! Every exit code, and the failures that lead to them. Scripts rely on these: only add to them.

use std::io::{self, Write};

use testwake::Verdict;

use crate::console::{ERROR, Stream, escape};

pub const SUCCESS: i32 = 0;
pub const FAILURE: i32 = 1;
pub const USAGE: i32 = 2;
const VERDICT_ALL: i32 = 10;
const VERDICT_NONE: i32 = 20;

/// The code under `select --exit-code`.
pub fn of_verdict(verdict: Verdict) -> i32 {
    match verdict {
        Verdict::Subset => SUCCESS,
        Verdict::All => VERDICT_ALL,
        Verdict::None => VERDICT_NONE,
    }
}

/// Whether the reader left because it had read enough, as `head` does.
fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Passes on a failure to print, unless it is a closed pipe.
pub fn unless_closed_pipe(printed: io::Result<()>) -> Result<(), Failure> {
    match printed {
        Err(error) if !is_closed_pipe(&error) => Err(Failure::Output(error)),
        _ => Ok(()),
    }
}

pub enum Failure {
    Core(testwake::Error),
    /// Standard output cannot be written.
    Output(io::Error),
}

impl Failure {
    /// Prints the message and returns the exit code.
    pub fn report(self, err: &mut Stream) -> i32 {
        let (message, code) = match self {
            Self::Output(error) if is_closed_pipe(&error) => return SUCCESS,
            Self::Output(error) => (format!("cannot write to standard output: {error}"), FAILURE),
            Self::Core(testwake::Error::Usage(message)) => (message, USAGE),
            Self::Core(error) => (error.to_string(), FAILURE),
        };
        let lines: Vec<_> = message.split('\n').map(escape).collect();
        let _ = writeln!(err, "{} {}", err.paint(ERROR, "error:"), lines.join("\n"));
        code
    }
}

impl From<testwake::Error> for Failure {
    fn from(error: testwake::Error) -> Self {
        Self::Core(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
