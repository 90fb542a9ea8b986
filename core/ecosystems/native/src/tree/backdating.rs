//! Sources that changed and kept an old modification time, as after `cp -p`, `rsync -a` or `tar`.
//! Build tools go by that time alone, so they have to be made to build from such a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_project::process::{Console, Exit};
use testwake_project::tree::hash_file;
use testwake_project::{Project, Setting};

use super::BuildSystem;
use super::disk::{self, Disk, Place};
use super::notes::{File, Notes, modified};
use super::steps::{Action, Steps};

/// For each source, when the oldest thing was made from it, and its content then. There is no time
/// for one that has just been built from on purpose.
const BUILT_FROM: Setting = Setting::of_suite("native sources as built");

/// A tool may change an output's attributes for this long after writing it.
const SETTLING: Duration = Duration::from_secs(2);

/// What each source held when it was built from.
pub(super) struct Contents {
    by_path: BTreeMap<String, (Option<SystemTime>, Digest)>,
    /// Whether the build tree was unpacked or copied, so that all inodes are newer than the build.
    is_restored: bool,
}

impl Contents {
    pub fn load(project: &Project, steps: &Steps) -> Result<Self> {
        let objects = steps.list.iter().filter(|step| step.action == Action::Compile);
        let mut built =
            objects.filter_map(|step| step.ran.zip(disk::stamp(step.output()))).peekable();
        let is_restored =
            built.peek().is_some() && built.all(|(ran, stamp)| stamp.changed_since(ran + SETTLING));
        Ok(Self { by_path: project.setting(BUILT_FROM)?.unwrap_or_default(), is_restored })
    }

    /// For a file whose modification time is no later than its build. If it was not seen since that
    /// build, the time of its inode tells, which no program can set back.
    pub fn was_built_from(&mut self, path: &str, file: &File, content: Digest) -> bool {
        let is_old = |built: SystemTime| {
            self.is_restored || file.stamp.is_some_and(|stamp| !stamp.changed_after(built))
        };
        let holds = match self.by_path.get(path) {
            Some(&(built, known)) if built.is_none() && known == content => true,
            Some(&(built, known)) if built == file.built => known == content,
            _ => file.built.is_some_and(is_old),
        };
        if holds {
            self.by_path.insert(path.to_owned(), (file.built, content));
        }
        holds
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        project.set(BUILT_FROM, &self.by_path)
    }
}

impl File {
    /// Whether it is known, without reading it, to be what was built from.
    pub fn is_untouched(&self, location: &Path) -> bool {
        self.then.is_some() && disk::stamp(location) == self.stamp
    }

    fn is_backdated(&self, location: &Path) -> bool {
        modified(location).is_some_and(|time| Some(time) <= self.built)
            && !self.is_untouched(location)
            && self.then.is_none_or(|(content, _)| content != hash_file(location))
    }
}

/// Follows a plain build, and makes again what that took for up to date. `None` if there is nothing.
pub(super) fn rebuild(
    system: &impl BuildSystem,
    notes: &Notes,
    console: &Console,
    mut build: Command,
) -> Result<Option<Exit>> {
    let (project, root) = (system.project(), &system.setup().root);
    let files = notes.files.iter().filter(|(path, file)| file.is_backdated(&root.join(path)));
    let files = Vec::from_iter(files);
    if files.is_empty() {
        return Ok(None);
    }
    let mut disk = Disk::new(system.setup());
    let steps = system.read(&mut disk)?.steps.unwrap_or_default();
    let mut contents = Contents::load(project, &steps)?;
    let mut locations: BTreeSet<PathBuf> = BTreeSet::new();
    for (path, _) in &files {
        contents.by_path.insert(String::clone(path), (None, hash_file(&root.join(path))));
        locations.insert(disk.real(root, path));
    }
    for step in steps.list.iter().filter(|step| step.reads().any(|path| locations.contains(path))) {
        for output in step.outputs.iter().filter(|output| output.is_file()) {
            // A generated file among the sources may be under version control.
            let is_disposable = step.action != Action::Custom || disk.place(output) == Place::Build;
            let age =
                || std::fs::File::open(output)?.set_modified(SystemTime::UNIX_EPOCH + SETTLING);
            let outdated = if is_disposable { std::fs::remove_file(output) } else { age() };
            outdated.map_err(Error::io(output))?;
        }
    }
    let mut exit = Exit::Success;
    if files.iter().any(|(_, file)| file.configures) {
        exit = console.run(&mut system.reconfigure())?;
    }
    if exit == Exit::Success {
        exit = console.run(&mut build)?;
    }
    if exit == Exit::Success {
        contents.save(project)?;
    }
    Ok(Some(exit))
}
