//! The CMake and CTest adapter.

mod arguments;
mod listing;
mod testing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use arguments::{Arguments, OPTIONS};
use testwake_ecosystem::{Adapter, GraphSource, Job, Ran, Setup, Stored};
use testwake_model::{Error, Result};
use testwake_project::Project;
use testwake_project::process::{Console, Exit};

use crate::presets::Presets;
use crate::tree::{
    BuildSystem, Disk, Tree, build_test_targets, makefiles, ninja, not_configured, on_path,
};
use crate::{ownership, tree};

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

#[derive(Clone)]
pub(crate) struct Ctest {
    pub project: Project,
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
        self.0.get(name).map_or("", |(_, value)| value)
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        Some(PathBuf::from(self.get(name))).filter(|path| path.is_file())
    }

    /// Empty unless the generator has several.
    fn configurations(&self) -> Vec<&str> {
        // A project may set this variable under any generator.
        let generator = self.get("CMAKE_GENERATOR");
        let has_several = ["Ninja Multi-Config", "Xcode", "Visual Studio"]
            .iter()
            .any(|prefix| generator.starts_with(prefix));
        let names = self.get("CMAKE_CONFIGURATION_TYPES").split(';');
        names.filter(|name| has_several && !name.is_empty()).collect()
    }

    /// What a user can set. Configuring again may give an entry its type and nothing more.
    fn options(&self) -> String {
        let own =
            self.0.iter().filter(|(_, (kind, _))| !["INTERNAL", "STATIC"].contains(&kind.as_str()));
        own.filter(|(name, _)| *name != "SITE")
            .map(|(name, (_, value))| format!("{name}={value}\n"))
            .collect()
    }
}

/// The build tree of the test preset that the arguments name.
pub(crate) fn tree_of_preset(source: &Path, arguments: &[String]) -> Option<PathBuf> {
    let name = Arguments::new(arguments).preset_name()?;
    let presets = Presets::read(source);
    presets.tree(presets.configured_by(name)?)
}

impl Ctest {
    /// The name of the test preset in use, with all presets.
    fn preset(&self) -> Option<(&str, Presets)> {
        let name = Arguments::new(&self.setup.settings.args).preset_name()?;
        Some((name, Presets::read(&self.setup.working_folder())))
    }

    /// The command that configures the tree, if it is missing or its preset has changed.
    fn configure(&self, mut cmake: Command, cache: &Cache) -> Option<Command> {
        let (tree, preset) = (self.setup.build_tree(), self.preset());
        // A failed attempt to configure leaves a cache, and nothing to build with.
        let made = ["cmake_install.cmake", "CTestTestfile.cmake"].map(|name| tree.join(name));
        let is_missing = !made.iter().any(|file| file.exists());
        let preset = preset.as_ref().and_then(|(name, all)| Some((all.configured_by(name)?, all)));
        // No build tool knows of the presets' files. CMake writes this one each time that it configures.
        let modified = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        let configured = modified(&tree.join("CMakeFiles/cmake.check_cache"));
        let mut files = preset.iter().flat_map(|(_, all)| &all.files);
        if !is_missing && !files.any(|file| modified(file) > configured) {
            return None;
        }
        let source =
            Some(Path::new(cache.get("CMAKE_HOME_DIRECTORY"))).filter(|path| path.is_dir());
        cmake.arg("-S").arg(source.unwrap_or(&self.setup.working_folder())).arg("-B").arg(&tree);
        cmake.args(preset.iter().flat_map(|(name, _)| ["--preset", name]));
        cmake
            .arg("--no-warn-unused-cli")
            .args(is_missing.then_some("-DFETCHCONTENT_FULLY_DISCONNECTED=ON"));
        Some(cmake)
    }

    fn cache(&self) -> Cache {
        let bytes = std::fs::read(self.setup.build_tree().join(CACHE)).unwrap_or_default();
        Cache::parse(&String::from_utf8_lossy(&bytes))
    }

    /// CTest with these options, in the build tree and its configuration.
    fn ctest(&self, options: &[&str]) -> Result<Command> {
        let recorded =
            on_path("ctest").is_none().then(|| self.cache().program("CMAKE_CTEST_COMMAND"));
        let mut command = self
            .setup
            .program(&[&recorded.flatten().unwrap_or_else(|| "ctest".into()).to_string_lossy()]);
        command.args(options).arg("--test-dir").arg(self.setup.build_tree());
        command.args(self.configuration()?.iter().flat_map(|name| ["-C", name]));
        Ok(command)
    }
}

/// What CTest reads from the top of the tree that can change a test's outcome.
fn test_settings(disk: &Disk) -> Result<String> {
    let text = |name: &str| Ok::<_, Error>(disk.text(&disk.build.join(name))?.unwrap_or_default());
    let dashboard = text("DartConfiguration.tcl")?;
    let timeout = dashboard.lines().find(|line| line.starts_with("TimeOut:")).unwrap_or_default();
    Ok([timeout, &text("CTestCustom.cmake")?, &text("CTestCustom.ctest")?].join("\n"))
}

impl Adapter for Ctest {
    fn build(&self, console: &Console) -> Result<Exit> {
        let (tree, cache) = (self.setup.build_tree(), self.cache());
        let cmake =
            || Command::new(cache.program("CMAKE_COMMAND").unwrap_or_else(|| "cmake".into()));
        if let Some(mut command) = self.configure(cmake(), &cache) {
            let exit = console.run(&mut command)?;
            if exit != Exit::Success {
                return Ok(exit);
            }
        }
        let configuration = self.configuration()?;
        let build = || {
            let mut command = cmake();
            command.arg("--build").arg(&tree);
            if let Some((name, all)) = self.preset() {
                command
                    .envs(all.configured_by(name).into_iter().flat_map(|it| all.environment(it)));
            }
            command.args(configuration.iter().flat_map(|name| ["--config", name]));
            command
        };
        let build_targets = || {
            let mut command = build();
            command.arg("--target");
            command
        };
        match console.run(&mut build())? {
            Exit::Success => build_test_targets(self, console, build, build_targets),
            failure => Ok(failure),
        }
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        self.test(job)
    }

    fn are_harmless(&self, arguments: &[String]) -> bool {
        OPTIONS.are_harmless(arguments)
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

impl BuildSystem for Ctest {
    fn project(&self) -> &Project {
        &self.project
    }

    fn setup(&self) -> &Setup {
        &self.setup
    }

    /// As the arguments or the environment say, or else the one that a plain build makes.
    fn configuration(&self) -> Result<Option<String>> {
        let (arguments, cache) = (Arguments::new(&self.setup.settings.args), self.cache());
        let inherited = std::env::var("CMAKE_CONFIG_TYPE").ok().filter(|name| !name.is_empty());
        let of_preset =
            || self.preset().and_then(|(name, all)| all.configuration(name).map(str::to_owned));
        let chosen = arguments.configuration().map(str::to_owned).or_else(of_preset).or(inherited);
        let known = cache.configurations();
        let Some(first) = known.first() else { return Ok(chosen) };
        let (tree, choices) = (&self.setup.build_dir, known.join(", "));
        let name = match (chosen.as_deref(), cache.get("CMAKE_DEFAULT_BUILD_TYPE")) {
            (Some(name), _) => name,
            _ if !arguments.preset().is_empty() => {
                return Err(Error::Runner(format!(
                    "{tree} has the configurations {choices}; give the preset a `configuration`, or name one with -C"
                )));
            }
            (None, "") => first,
            (None, default) => default,
        };
        match known.iter().find(|choice| choice.eq_ignore_ascii_case(name)) {
            Some(&name) => Ok(Some(name.to_owned())),
            None => {
                Err(Error::Runner(format!("{tree} has no configuration {name}, only {choices}")))
            }
        }
    }

    fn reconfigure(&self) -> Command {
        let cmake = self.cache().program("CMAKE_COMMAND").unwrap_or_else(|| "cmake".into());
        let mut command = Command::new(cmake);
        command.arg(self.setup.build_tree());
        command
    }

    fn read(&self, disk: &mut Disk) -> Result<Tree> {
        let cache = disk
            .text(&disk.build.join(CACHE))?
            .ok_or_else(|| not_configured(&self.setup, "CMake"))?;
        let cache = Cache::parse(&cache);
        disk.configured_for(cache.get("CMAKE_HOME_DIRECTORY"), cache.get("CMAKE_CACHEFILE_DIR"))?;
        disk.watch(&disk.build.join("CTestTestfile.cmake"));
        let ninja = || cache.program("CMAKE_MAKE_PROGRAM").unwrap_or_else(|| "ninja".into());
        let configuration = self.configuration()?.unwrap_or_default();
        let steps = match cache.get("CMAKE_GENERATOR") {
            "Ninja" => Some(ninja::read(disk, &ninja(), ninja::MANIFEST)?),
            "Ninja Multi-Config" => {
                Some(ninja::read(disk, &ninja(), &format!("build-{configuration}.ninja"))?)
            }
            "Unix Makefiles" => Some(makefiles::read(disk)?),
            _ => None,
        };
        let litter =
            LITTER.iter().filter(|_| disk.is_in_source()).map(|&name| name.into()).collect();
        let options = format!("{}{configuration}", cache.options());
        let test_settings = Some(test_settings(disk)?);
        Ok(Tree { tests: self.tests(disk, steps.as_ref())?, steps, options, test_settings, litter })
    }
}
