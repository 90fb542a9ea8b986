//! The CMake and CTest adapter.

mod listing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::native::{BuildSystem, Disk, Tree, makefiles, ninja, not_configured, on_path};
use super::{Adapter, Console, Describer, Exit, Job, Ran, Setup};
use crate::{Error, Result, Workspace};

const CACHE: &str = "CMakeCache.txt";
const LOG: &str = "Testing/Temporary/LastTest.log";

/// What CMake writes into each folder of a build in the source tree.
const LITTER: [&str; 9] = [
    CACHE,
    "CMakeFiles",
    "CTestTestfile.cmake",
    "cmake_install.cmake",
    "Makefile",
    "Testing",
    "build.ninja",
    ".ninja_deps",
    ".ninja_log",
];

pub(super) struct Ctest<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

/// The entries of CMakeCache.txt, each with its type and value.
#[derive(Default)]
struct Cache(BTreeMap<String, (String, String)>);

impl Cache {
    fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', '/']))?;
            let (name, kind) = key.rsplit_once(':')?;
            Some((name.to_owned(), (kind.to_owned(), value.to_owned())))
        };
        Self(text.lines().filter_map(entry).collect())
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |it| &it.1)
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        Some(PathBuf::from(self.get(name))).filter(|it| it.is_file())
    }

    /// What a user can set. Configuring again may give an entry its type and nothing more.
    fn options(&self) -> String {
        let own = self.0.iter().filter(|it| !["INTERNAL", "STATIC"].contains(&&*it.1.0));
        own.filter(|it| it.0 != "SITE").map(|(name, it)| format!("{name}={}\n", it.1)).collect()
    }
}

impl Ctest<'_> {
    fn cache(&self) -> Cache {
        let bytes = std::fs::read(self.setup.build_tree().join(CACHE)).unwrap_or_default();
        Cache::parse(&String::from_utf8_lossy(&bytes))
    }

    fn ctest(&self) -> Command {
        let recorded =
            on_path("ctest").is_none().then(|| self.cache().program("CMAKE_CTEST_COMMAND"));
        let mut command = self
            .setup
            .program(&[&recorded.flatten().unwrap_or_else(|| "ctest".into()).to_string_lossy()]);
        command.arg("--test-dir").arg(self.setup.build_tree());
        command
    }

    /// The configuration that the arguments choose, for a generator that has several.
    fn configuration(&self) -> Option<&String> {
        let mut args = self.setup.settings.args.iter();
        args.find(|it| ["-C", "--build-config"].contains(&it.as_str())).and_then(|_| args.next())
    }
}

impl Adapter for Ctest<'_> {
    fn build(&self, console: &Console) -> Result<Exit> {
        let (tree, cache) = (self.setup.build_tree(), self.cache());
        let cmake =
            || Command::new(cache.program("CMAKE_COMMAND").unwrap_or_else(|| "cmake".into()));
        // A failed attempt to configure leaves a cache, and nothing to build with.
        if !tree.join("cmake_install.cmake").exists() && !tree.join("CTestTestfile.cmake").exists()
        {
            let mut command = cmake();
            let source =
                Some(Path::new(cache.get("CMAKE_HOME_DIRECTORY"))).filter(|it| it.is_dir());
            command.arg("-S").arg(source.unwrap_or(&self.setup.root)).arg("-B").arg(&tree);
            command.args(["--no-warn-unused-cli", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]);
            let exit = console.run(&mut command)?;
            if exit != Exit::Success {
                return Ok(exit);
            }
        }
        let mut command = cmake();
        command
            .arg("--build")
            .arg(&tree)
            .args(self.configuration().iter().flat_map(|it| ["--config", it]));
        console.run(&mut command)
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        // Numbers select in every version, and count the tests that the other arguments leave.
        let names = self.names_with_arguments()?;
        let wanted: rustc_hash::FxHashSet<&String> = job.tests.iter().collect();
        let chosen = names.iter().zip(1..).filter(|it| job.everything || wanted.contains(it.0));
        let numbers: Vec<String> =
            chosen.map(|(_, number): (_, usize)| number.to_string()).collect();
        if numbers.is_empty() {
            return Ok(Ran::new(Exit::Success, Ok(Vec::new())));
        }
        let (list, report) = (job.folder.join("numbers.txt"), job.folder.join("junit.xml"));
        std::fs::write(&list, format!("0,0,0,{}\n", numbers.join(",")))
            .map_err(Error::io(&list))?;
        let log = self.setup.build_tree().join(LOG);
        let _ = std::fs::remove_file(&log);
        let mut command = self.ctest();
        command.args(&self.setup.settings.args).arg("--output-junit").arg(&report);
        command.args((!job.all_output).then_some("--output-on-failure"));
        if !job.everything {
            command.arg("-I").arg(&list);
        }
        let exit = job.console.run(&mut command)?;
        // Unlike `--verbose`, the log does not print each test's variables.
        if job.all_output {
            job.console.write(&std::fs::read(&log).unwrap_or_default());
        }
        // A fixture may run although the arguments leave it out.
        let all = self.list(&[])?.into_iter().map(|it| it.name).collect::<Vec<_>>();
        Ok(Ran::new(exit, job.read_junit(&report, &all)))
    }

    fn describer(&self) -> Option<&dyn Describer> {
        Some(self)
    }
}

impl BuildSystem for Ctest<'_> {
    fn workspace(&self) -> &Workspace {
        self.workspace
    }

    fn setup(&self) -> &Setup {
        &self.setup
    }

    fn read(&self, disk: &mut Disk) -> Result<Tree> {
        let cache = disk
            .text(&disk.build.join(CACHE))?
            .ok_or_else(|| not_configured(&self.setup, "CMake"))?;
        let cache = Cache::parse(&cache);
        disk.configured_for(cache.get("CMAKE_HOME_DIRECTORY"), cache.get("CMAKE_CACHEFILE_DIR"))?;
        disk.watch(&disk.build.join("CTestTestfile.cmake"));
        let ninja = || cache.program("CMAKE_MAKE_PROGRAM").unwrap_or_else(|| "ninja".into());
        let steps = match cache.get("CMAKE_GENERATOR") {
            "Ninja" => Some(ninja::read(disk, &ninja())?),
            "Unix Makefiles" => Some(makefiles::read(disk)?),
            _ => None,
        };
        let litter = LITTER.iter().filter(|_| disk.is_in_source()).map(|&it| it.into()).collect();
        Ok(Tree { steps, tests: self.tests(disk)?, options: cache.options(), litter })
    }
}
