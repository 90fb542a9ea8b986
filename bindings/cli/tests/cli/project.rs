//! A project in a temporary folder, and the one way that tests run the program.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Two components that share nothing, a unit that no test reaches and a test with no edges.
pub fn graph() -> Value {
    json!({
        "version": 1,
        "units": [
            {"id": "src/a.c", "component": "core"},
            {"id": "src/b.c::parse", "component": "core"},
            {"id": "src/b.c::print", "component": "core"},
            {"id": "src/dead.c", "component": "core"},
            {"id": "web/app.py", "component": "web"},
            {"id": "web/usage.md", "component": "web"},
        ],
        "tests": [
            {"id": "core:direct", "component": "core", "duration": 0.5},
            {"id": "core:lonely", "component": "core", "duration": 0.25},
            {"id": "core:parse", "component": "core", "duration": 1.5},
            {"id": "core:print", "component": "core", "duration": 4},
            {"id": "web:app", "component": "web", "duration": 2},
        ],
        "edges": [
            {"from": "core:direct", "to": "src/a.c", "origin": "runtime"},
            {"from": "core:parse", "to": "src/b.c::parse", "origin": "runtime"},
            {"from": "src/b.c::parse", "to": "src/a.c", "origin": "static",
             "confidence": 0.9, "distance": 2},
            {"from": "core:print", "to": "src/b.c::print", "origin": "runtime"},
            {"from": "web:app", "to": "web/app.py", "origin": "static"},
            {"from": "web:app", "to": "web/usage.md", "origin": "manual"},
        ],
    })
}

pub const ALL_TESTS: [&str; 5] =
    ["core:direct", "core:lonely", "core:parse", "core:print", "web:app"];
pub const NO_TESTS: [&str; 0] = [];

/// The example in the graph file's reference.
pub const EXAMPLE: &str = r#"{"version": 1,
 "units": [{"id": "src/a.c", "component": "core"}, {"id": "src/b.c::parse", "component": "core"}],
 "tests": [{"id": "core:parse", "component": "core", "duration": 1.5, "always_run": false}],
 "edges": [{"from": "core:parse", "to": "src/b.c::parse", "origin": "runtime"},
           {"from": "src/b.c::parse", "to": "src/a.c", "origin": "static", "confidence": 0.9, "distance": 2}]}"#;

pub struct Project {
    pub root: PathBuf,
    /// Holds the project and, beside it, files that must not count as changes to it.
    folder: TempDir,
}

impl Project {
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { root, folder }
    }

    pub fn with(graph: impl ToString) -> Self {
        let project = Self::empty();
        project.import(graph).succeeds();
        project
    }

    /// Has [`graph`] imported, and its files on disk.
    pub fn sample() -> Self {
        let project = Self::with(graph());
        project.write_sample_files("");
        project
    }

    pub fn write_sample_files(&self, prefix: &str) {
        for file in ["src/a.c", "src/b.c", "src/dead.c", "web/app.py", "web/usage.md"] {
            self.write(&format!("{prefix}{file}"), file);
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = self.root.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn import(&self, graph: impl ToString) -> Ran {
        self.write("../graph.json", graph.to_string());
        self.run("import ../graph.json")
    }

    /// The program, with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        self.isolated(env!("CARGO_BIN_EXE_testwake"), arguments)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).json()
    }

    /// The lines of `select`.
    #[track_caller]
    pub fn select(&self, arguments: &str) -> Vec<String> {
        self.run(&format!("select {arguments}")).lines()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) {
        let identity = "-c user.name=Test -c user.email=test@example.com -c maintenance.auto=false";
        Ran::of(&mut self.isolated("git", &format!("{identity} {arguments}"))).succeeds();
    }

    /// Nothing in the environment or the git configuration of whoever runs the tests reaches it.
    pub fn isolated(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.root).env_clear();
        let kept = ["PATH", "SYSTEMROOT", "LLVM_PROFILE_FILE"].into_iter();
        command.envs(kept.filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", self.folder.path()).env("GIT_CEILING_DIRECTORIES", self.folder.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TERM", "xterm");
        command
    }
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let (out, err) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        Self { code: status.code().expect("no signal"), out, err }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// Exits with `code`, prints no reply, and has each of `phrases` in its message.
    #[track_caller]
    pub fn fails(self, code: i32, phrases: &[&str]) {
        assert_eq!((self.code, self.out.as_str()), (code, ""), "{self:#?}");
        assert!(self.err.starts_with("error: "), "{self:#?}");
        assert_has(&self.err, phrases);
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeds().out).unwrap()
    }

    #[track_caller]
    pub fn lines(self) -> Vec<String> {
        self.succeeds().out.lines().map(String::from).collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// Objects in a reply may gain fields; all else must be equal, and 1 equals 1.0.
#[track_caller]
pub fn assert_fits(reply: &Value, expected: Value) {
    fn fits(reply: &Value, expected: &Value) -> bool {
        match (reply, expected) {
            (Value::Object(reply), Value::Object(expected)) => {
                expected.iter().all(|(key, value)| reply.get(key).is_some_and(|it| fits(it, value)))
            }
            (Value::Array(reply), Value::Array(expected)) => {
                reply.len() == expected.len() && reply.iter().zip(expected).all(|(a, b)| fits(a, b))
            }
            (Value::Number(reply), Value::Number(expected)) => reply.as_f64() == expected.as_f64(),
            _ => reply == expected,
        }
    }
    assert!(fits(reply, &expected), "{reply:#}\ndoes not fit\n{expected:#}");
}
