//! Real programs under a real listener. These need `cc`, and the ignored ones what they name.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod files;
mod hosts;
mod outcomes;
mod processes;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use testwake_watch::{Action, Event, Loss, Options, Report, spawn};

struct Project {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    fn new(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        assert!(project.shell(setup).status().unwrap().success());
        project
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.root);
        command
    }

    fn options(&self) -> Options {
        Options { ignore: vec!["/".into()], keep: vec![self.root.clone()], ..Options::default() }
    }

    /// Builds `./program`.
    fn compile(&self, flags: &str, source: &str) {
        let headers = "errno fcntl pthread signal spawn stdio stdlib string unistd netinet/in \
            linux/filter linux/io_uring linux/openat2 linux/seccomp sys/mman sys/prctl sys/socket \
            sys/stat sys/syscall sys/time sys/un sys/wait";
        let includes: String =
            headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
        fs::write(self.root.join("program.c"), includes + source).unwrap();
        let build = format!("cc -w -D_GNU_SOURCE -pthread {flags} program.c -o program");
        assert!(self.shell(&build).status().unwrap().success());
    }

    fn run(&self, script: &str, options: &Options) -> (Output, Report) {
        let mut command = self.shell(script);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, watch) = spawn(command, options).unwrap();
        (child.wait_with_output().unwrap(), watch.unwrap().collect())
    }

    fn watch(&self, script: &str) -> Report {
        let (output, report) = self.run(script, &self.options());
        assert!(output.status.success(), "{output:?}");
        report
    }

    /// An event as a line such as `scope: Read(data)`, with paths relative to the project.
    fn line(&self, event: &Event) -> String {
        let scope: String = event.scope.iter().map(|name| format!("{name}: ")).collect();
        let line = format!("{scope}{:?}", event.action);
        line.replace(&format!("{}/", self.root.display()), "").replace('"', "")
    }

    fn lines(&self, report: &Report) -> Vec<String> {
        report.events.iter().map(|event| self.line(event)).collect()
    }

    /// The report is complete, and has these lines in this order.
    #[track_caller]
    fn expect(&self, report: &Report, expected: &[&str]) {
        let lines = self.lines(report);
        let mut rest = lines.iter();
        for wanted in expected {
            assert!(rest.any(|line| line == wanted), "no {wanted} in {lines:#?}");
        }
        assert_eq!(losses(report), []);
    }

    fn reads(&self, report: &Report) -> Vec<String> {
        self.lines(report).into_iter().filter(|line| line.contains("Read(")).collect()
    }
}

fn losses(report: &Report) -> Vec<Loss> {
    let in_events = report.events.iter().filter_map(|event| match &event.action {
        Action::Lost(loss) => Some(loss.clone()),
        _ => None,
    });
    in_events.chain(report.lost.clone()).collect()
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Runs the current test again as `wrapper TEST-PROGRAM`, in a process of its own, because a filter
/// cannot be removed. Returns true in that process.
fn alone(wrapper: &str, as_ordinary_user: bool) -> bool {
    if std::env::var_os("TEST_IS_ALONE").is_some() {
        return true;
    }
    let project = Project::new(":");
    fs::set_permissions(&project.root, fs::Permissions::from_mode(0o755)).unwrap();
    let (program, name) = (std::env::current_exe().unwrap(), std::thread::current());
    let name = name.name().unwrap();
    assert!(project.shell("cp \"$0\" tests").arg(program).status().unwrap().success());
    let mut command =
        project.shell(&format!("exec {wrapper} ./tests --include-ignored --exact {name}"));
    if as_ordinary_user && rustix::process::geteuid().is_root() {
        command.uid(65534).gid(65534).env("PATH", "/usr/bin:/bin");
    }
    let output = command.env("TEST_IS_ALONE", "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(text.contains("ok. 1 passed"), "{text}");
    false
}
