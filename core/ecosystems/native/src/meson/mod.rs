//! The Meson adapter.

mod arguments;
mod introspection;
mod testing;

use std::path::PathBuf;
use std::process::Command;

use arguments::Arguments;
use testwake_ecosystem::{Adapter, GraphSource, Job, Ran, Setup, Stored};
use testwake_model::Result;
use testwake_project::Project;
use testwake_project::process::{Console, Exit};

use crate::tree::{BuildSystem, Disk, Tree, build_test_targets, ninja, on_path};
use crate::{ownership, tree};

#[derive(Clone)]
pub(crate) struct Meson {
    pub project: Project,
    pub setup: Setup,
}

impl Meson {
    /// A tool as the build tree itself calls it.
    fn recorded(&self, target: &str) -> Option<PathBuf> {
        let words = ninja::command_of(&any_ninja(), &self.setup.build_tree(), target)?;
        words.first().map(PathBuf::from).filter(|path| path.is_file())
    }

    fn ninja(&self) -> PathBuf {
        self.recorded("meson-internal__clean").unwrap_or_else(any_ninja)
    }

    fn meson(&self) -> Command {
        let recorded = on_path("meson").is_none().then(|| self.recorded("build.ninja")).flatten();
        let recorded = recorded.filter(|path| path.ends_with("meson"));
        self.setup.program(&[&recorded.unwrap_or_else(|| "meson".into()).to_string_lossy()])
    }
}

/// No introspection tells of test setups, but Meson's own state, a pickle, names their class.
fn has_default_setup(disk: &Disk) -> Result<bool> {
    const NO_DEFAULT: &[u8] = b"test_setup_default_name\x94N";
    let state = disk.read(&disk.build.join("meson-private/build.dat"))?.unwrap_or_default();
    let has = |word: &[u8]| state.windows(word.len()).any(|window| window == word);
    Ok(has(b"TestSetup") && !has(NO_DEFAULT))
}

fn any_ninja() -> PathBuf {
    let named = std::env::var_os("NINJA").map(PathBuf::from);
    named
        .or_else(|| ["ninja", "ninja-build"].into_iter().find_map(on_path))
        .unwrap_or_else(|| "ninja".into())
}

impl Adapter for Meson {
    fn build(&self, console: &Console) -> Result<Exit> {
        let tree = self.setup.build_tree();
        if !tree.join("meson-private/coredata.dat").exists() {
            let exit =
                console.run(self.meson().args(["setup", "--wrap-mode=nodownload"]).arg(&tree))?;
            if exit != Exit::Success {
                return Ok(exit);
            }
        }
        if !tree.join("build.ninja").exists() {
            return console.run(self.meson().args(["compile", "-C"]).arg(&tree));
        }
        let ninja = self.ninja();
        let build = || {
            let mut command = Command::new(&ninja);
            command.arg("-C").arg(&tree);
            command
        };
        // A test's program need not be built by default.
        let plain = || {
            let mut command = build();
            command.args(["all", "meson-test-prereq"]);
            command
        };
        match console.run(&mut plain())? {
            Exit::Success => build_test_targets(self, console, plain, build),
            failure => Ok(failure),
        }
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        self.test(job)
    }

    fn are_harmless(&self, words: &[String]) -> bool {
        Arguments::new(words).are_harmless
    }

    fn graph_source(&self) -> Result<Box<dyn GraphSource>> {
        tree::graph_source(self)
    }

    fn stored(&self) -> Result<Stored> {
        Stored::of_build(&self.project)
    }

    fn owns(&self, path: &str) -> bool {
        ownership::owns(&self.project, &self.setup, path)
    }
}

impl BuildSystem for Meson {
    fn project(&self) -> &Project {
        &self.project
    }

    fn setup(&self) -> &Setup {
        &self.setup
    }

    fn reconfigure(&self) -> Command {
        let mut command = Command::new(self.ninja());
        command.arg("-C").arg(self.setup.build_tree()).arg("reconfigure");
        command
    }

    fn read(&self, disk: &mut Disk) -> Result<Tree> {
        let folders = self.about(disk)?.directories;
        disk.configured_for(&folders.source, &folders.build)?;
        let is_ninja = disk.build.join("build.ninja").exists();
        let has_setup =
            has_default_setup(disk)? || Arguments::new(self.setup.usual_args()).names_setup;
        Ok(Tree {
            steps: is_ninja
                .then(|| ninja::read(disk, &self.ninja(), ninja::MANIFEST))
                .transpose()?,
            tests: self.tests(disk)?,
            options: self.options(disk)?,
            test_settings: (!has_setup).then(String::new),
            litter: vec![self.lock_file(disk)?],
        })
    }
}
