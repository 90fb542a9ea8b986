//! Starts other programs, and sends their output where it belongs.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use testwake_model::{Error, Result};

use crate::Variables;
use testwake_watch::{Options, Report, Unavailable};

/// How much of a failed program's error output a message quotes.
const QUOTED_LINES: usize = 12;

/// How long a program that is out of time gets to end its own children.
const GRACE: Duration = Duration::from_secs(2);

/// What the error says if the system refuses a command for its length.
pub const TOO_LONG: &str = "its list of arguments is too long";

pub enum Sink {
    /// Our own standard output and error.
    Inherit,
    StandardError,
    /// Opened for appending.
    Log(File),
}

pub struct Console {
    sink: Sink,
    /// The longest that one program may take.
    timeout: Option<Duration>,
    variables: Variables,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    Code(i32),
    /// Ended by a signal.
    Killed,
    TimedOut,
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Success => write!(out, "succeeded"),
            Self::Code(code) => write!(out, "exited with status {code}"),
            Self::Killed => write!(out, "was killed by a signal"),
            Self::TimedOut => write!(out, "ran out of time"),
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Success,
            Some(code) => Self::Code(code),
            None => Self::Killed,
        }
    }
}

fn cannot_run(command: &Command) -> impl Fn(io::Error) -> Error + use<> {
    let program = command.get_program().to_string_lossy().into_owned();
    move |error| match error.kind() {
        io::ErrorKind::NotFound => {
            Error::Runner(format!("cannot find `{program}`; install it, or put it on PATH"))
        }
        io::ErrorKind::ArgumentListTooLong => {
            Error::Runner(format!("cannot run `{program}`: {TOO_LONG}"))
        }
        _ => Error::Runner(format!("cannot run `{program}`: {error}")),
    }
}

/// The standard output of a program that must succeed.
pub fn capture(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output().map_err(cannot_run(command))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = if output.stderr.trim_ascii().is_empty() { output.stdout } else { output.stderr };
    let said = String::from_utf8_lossy(said.trim_ascii());
    let lines: Vec<&str> = said.lines().collect();
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n  ");
    let (program, exit) = (command.get_program().display(), Exit::from(output.status));
    let colon = if last.is_empty() { "" } else { ":\n  " };
    Err(Error::Runner(format!("`{program}` {exit}{colon}{last}")))
}

impl Console {
    pub fn new(sink: Sink, timeout: Option<Duration>) -> Self {
        Self { sink, timeout, variables: Variables::default() }
    }

    /// The same, with these changes to the environment of each program that it runs.
    pub fn with_variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    pub fn run(&self, command: &mut Command) -> Result<Exit> {
        self.run_into(command, None)
    }

    /// Like [`Self::run`], with standard output alone going to `output`.
    pub fn run_into(&self, command: &mut Command, output: Option<File>) -> Result<Exit> {
        self.run_by(command, output, Command::spawn)
    }

    /// Like [`Self::run`], with all that the program and its descendants did, or why that is not known.
    pub fn run_watched(
        &self,
        mut command: Command,
        options: &Options,
    ) -> Result<(Exit, Result<Report, Unavailable>)> {
        let mut watch = Err(Unavailable::Platform);
        let exit = self.run_by(&mut command, None, |command| {
            let child;
            (child, watch) =
                testwake_watch::spawn(std::mem::replace(command, Command::new("")), options)?;
            Ok(child)
        })?;
        Ok((exit, watch.map(|watch| watch.collect())))
    }

    fn run_by(
        &self,
        command: &mut Command,
        output: Option<File>,
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
    ) -> Result<Exit> {
        tracing::debug!(program = ?command.get_program(), "starting");
        let failed = cannot_run(command);
        self.variables.apply(command);
        match &self.sink {
            Sink::Inherit => {}
            Sink::StandardError => _ = command.stdout(io::stderr()),
            Sink::Log(log) => {
                command.stdin(Stdio::null()).stdout(log.try_clone().map_err(&failed)?);
                command.stderr(log.try_clone().map_err(&failed)?);
            }
        }
        if let Some(output) = output {
            command.stdout(output);
        }
        let Some(timeout) = self.timeout else {
            return Ok(spawn(command).and_then(|mut child| child.wait()).map_err(failed)?.into());
        };
        // A group of its own lets us end all that it started. Such a group may not read a terminal.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command.stdin(Stdio::null()), 0);
        let mut child = spawn(command).map_err(&failed)?;
        match wait(&mut child, timeout).map_err(&failed)? {
            Some(status) => Ok(status.into()),
            None => end(&mut child).map(|()| Exit::TimedOut).map_err(failed),
        }
    }

    /// Adds text of our own, or output that a runner kept in a file. A console that cannot be
    /// written must not stop the tests.
    pub fn write(&self, bytes: &[u8]) {
        let _ = match &self.sink {
            Sink::Inherit => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Sink::StandardError => io::stderr().write_all(bytes),
            Sink::Log(log) => (&*log).write_all(bytes),
        };
    }
}

fn wait(child: &mut Child, time: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if start.elapsed() < time => std::thread::sleep(Duration::from_millis(10)),
            ended => return Ok(ended),
        }
    }
}

fn end(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let group = Pid::from_child(child);
        let _ = kill_process_group(group, Signal::TERM);
        wait(child, GRACE)?;
        let _ = kill_process_group(group, Signal::KILL);
    }
    child.kill().and_then(|()| child.wait()).map(drop)
}
