//! Runs a command and prints what it used: `cargo run --example watch -- ls /etc`.

use std::process::{Command, ExitCode};

use testwake_watch::{Options, spawn};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let mut command = Command::new(arguments.next().ok_or("name a command to watch")?);
    command.args(arguments);
    let ignore = ["/usr", "/lib", "/lib64", "/proc", "/sys", "/dev"].map(Into::into).into();
    let (mut child, watch) = spawn(command, &Options { ignore, ..Options::default() })?;
    let status = child.wait()?;
    let report = watch?.collect();
    let mut text = String::new();
    for event in &report.events {
        text +=
            &format!("{} {:?} {} {:?}\n", event.process.0, event.scope, event.call, event.action);
    }
    let (processes, lost, interrupted) = (report.processes.len(), report.lost, report.interrupted);
    eprintln!("{text}{processes} processes, {interrupted} calls interrupted, lost: {lost:?}");
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
