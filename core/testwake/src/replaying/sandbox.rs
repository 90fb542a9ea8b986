//! The temporary clone, and what a request means there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use testwake_ecosystem::Setup;
use testwake_engine::policy::Policy;
use testwake_engine::request::SelectRequest;
use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_policy::FILE_NAME;
use testwake_project::git::{Checkout, Commit, Failure};
use testwake_project::process::{Console, Exit, Sink};
use testwake_project::{Project, STATE_FOLDER, Variables, paths};

use super::ReplayRequest;
use super::backup::{self, Backup};
use crate::ecosystems;
use crate::session::Session;
use crate::suites::{self, Need, Wanted};

/// How much of the output of a failed step a message quotes.
const QUOTED_LINES: usize = 12;

/// Git's messages are worded for a selection, which can do without git.
pub fn git_error(Failure(message): Failure) -> Error {
    Error::Git(message.replace(", or leave out `--base`", ""))
}

/// A new folder in the temporary one, removed when this is dropped.
struct Scratch(PathBuf);

impl Scratch {
    fn new(prefix: &str) -> Result<Self> {
        let made = tempfile::Builder::new().prefix(prefix).tempdir();
        paths::real_folder(&made.map_err(Error::io(std::env::temp_dir()))?.keep()).map(Self)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = backup::remove(&self.0) {
            tracing::warn!(%error, "{} is left behind", self.0.display());
        }
    }
}

pub struct Sandbox<'a> {
    /// The user's project. Its store is never opened.
    pub original: &'a Project,
    pub checkout: Checkout,
    pub request: &'a ReplayRequest,
    /// Holds the clone, with any build tree beside it.
    work: Scratch,
    /// Holds the log and the backups.
    private: Scratch,
    /// The tests' temporary folder. It is apart, since tracers take what is beside a project for input.
    temporary: Scratch,
    /// The top of the clone, and the project's root in it.
    pub top: PathBuf,
    pub root: PathBuf,
    /// Where the user's manifest is, and its content if there is one.
    manifest: (PathBuf, Option<Vec<u8>>),
    variables: Variables,
}

impl<'a> Sandbox<'a> {
    pub fn new(
        original: &'a Project,
        checkout: Checkout,
        request: &'a ReplayRequest,
    ) -> Result<Self> {
        let usual_temporary = paths::real_folder(&std::env::temp_dir())?;
        if usual_temporary.starts_with(checkout.top()) {
            let place = usual_temporary.display();
            return Err(Error::Usage(format!(
                "the temporary folder {place} is in your checkout; set TMPDIR to one outside it"
            )));
        }
        let usual_manifest = || original.root().join(FILE_NAME);
        let manifest =
            request.manifest.as_ref().map_or_else(usual_manifest, |named| original.locate(named));
        let content = match fs::read(&manifest) {
            Err(error) if request.manifest.is_some() => return Err(Error::io(manifest)(error)),
            read => read.ok(),
        };

        let (work, private) =
            (Scratch::new("testwake-replay-")?, Scratch::new("testwake-backup-")?);
        // The name is short, because the path of a test's socket must be.
        let temporary = Scratch::new("tw-")?;
        let top = work.0.join(checkout.top().file_name().unwrap_or("clone".as_ref()));
        let root = paths::tidy(&top.join(paths::relative(checkout.top(), original.root())));

        let mut variables = Variables::default();
        checkout
            .locating_variables()
            .map_err(git_error)?
            .iter()
            .for_each(|name| variables.remove(name));
        variables.set("PWD", &root);
        variables.set("TMPDIR", &temporary.0);
        for (name, value) in ecosystems::all().flat_map(|ecosystem| ecosystem.read_only_variables())
        {
            variables.set(name, value);
        }
        let manifest = (manifest, content);
        Ok(Self {
            original,
            checkout,
            request,
            work,
            private,
            temporary,
            top,
            root,
            manifest,
            variables,
        })
    }

    /// The clone's counterpart of a path, if that is in the user's checkout.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        Some(paths::tidy(&self.top.join(path.strip_prefix(self.checkout.top()).ok()?)))
    }

    /// The backup of all but the store, and that of the store.
    pub fn backups(&self) -> (Backup, Backup) {
        let (store, copies) = (self.root.join(STATE_FOLDER), |name| self.private.0.join(name));
        (
            Backup::new(self.work.0.clone(), Some(store.clone()), copies("tree")),
            Backup::new(store, None, copies("store")),
        )
    }

    pub fn empty_temporary_folder(&self) -> Result<()> {
        let folder = &self.temporary.0;
        let emptied = folder
            .read_dir()
            .and_then(|mut entries| entries.try_for_each(|entry| backup::remove(&entry?.path())));
        emptied.map_err(Error::io(folder))
    }

    /// Brings the clone to `commit`, and sets it up. Returns warnings.
    pub fn enter(&self, commit: &Commit) -> Result<Vec<String>> {
        let empty = self.checkout.check_out(&commit.id, &self.top).map_err(git_error)?;
        if !self.root.is_dir() {
            let folder = paths::relative(&self.top, &self.root);
            return Err(Error::Git(format!("the commit has no folder {folder}")));
        }
        let (manifest, content) = &self.manifest;
        if let Some((place, content)) = self.counterpart(manifest).zip(content.as_ref())
            && place.symlink_metadata().is_err()
        {
            let made = fs::create_dir_all(place.parent().unwrap_or(&self.top));
            made.and_then(|()| fs::write(&place, content)).map_err(Error::io(&place))?;
        }
        if let Some(setup) = &self.request.setup {
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(setup).current_dir(&self.root);
            let exit = self.console(None)?.run(&mut shell)?;
            if exit != Exit::Success {
                return Err(self.failure(&format!("the setup command {exit}")));
            }
        }
        let warning = |submodule: &PathBuf| {
            let name = paths::relative(self.checkout.top(), submodule);
            format!(
                "the submodule {name} stays empty, since your checkout has no copy of it; run `git submodule update --init --recursive`"
            )
        };
        Ok(empty.iter().map(warning).collect())
    }

    pub fn select_request(&self) -> SelectRequest {
        let (manifest, _) = &self.manifest;
        let in_clone = || self.counterpart(manifest).unwrap_or_else(|| manifest.clone());
        let mut select = SelectRequest::default();
        select.manifest = self.request.manifest.is_some().then(in_clone);
        select.suite = self.request.suite.clone();
        select
    }

    /// The clone's suites, as `run` finds them. The store is open until all are dropped.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let project = Project::open(&self.root)?.with_variables(self.variables.clone());
        let policy = Policy::read(&project, self.select_request().manifest.as_deref());
        let users_tree = self.request.build_dir.as_ref().map(|typed| self.original.locate(typed));
        let runner_of_tree =
            |tree: &Path| ecosystems::all().find_map(|ecosystem| ecosystem.runner_of_tree(tree));
        let runner = self.request.runner.or_else(|| runner_of_tree(users_tree.as_ref()?));
        let build_dir =
            users_tree.map(|tree| self.root.join(paths::relative(self.original.root(), &tree)));
        let wanted = Wanted {
            runner,
            build_dir: build_dir.as_deref(),
            ..Wanted::named(&self.request.suite)
        };
        let suites = suites::find(&project, &policy, wanted, Need::Runner)?;
        if suites.len() > 1 && !self.request.args.is_empty() {
            return Err(Error::Usage(
                "arguments are for one runner; name its suite with --suite".into(),
            ));
        }
        let session = |mut suite: suites::Suite| {
            suite.setup.iter_mut().try_for_each(|setup| self.confine(setup))?;
            Session::new(suite, &self.request.args)
        };
        suites.into_iter().map(session).collect()
    }

    /// Keeps a runner out of the user's folders, whatever paths the flags and the manifest give.
    fn confine(&self, setup: &mut Setup) -> Result<()> {
        if !setup.working_folder().starts_with(&self.top) {
            return Err(Error::Usage(format!(
                "the suite's folder {} is outside the repository",
                setup.folder
            )));
        }
        let tree = paths::tidy(&setup.build_tree());
        if !tree.starts_with(&self.work.0) {
            let name = format!("build-{:.8}", Digest::of(setup.build_dir.as_bytes()).to_string());
            let place = self.counterpart(&tree).unwrap_or_else(|| self.work.0.join(name));
            setup.build_dir = paths::relative(&self.root, &place);
        }
        setup.variables = self.variables.clone();
        setup.variables.set("PWD", setup.working_folder());
        Ok(())
    }

    /// A console whose output replaces the log.
    pub fn console(&self, setup: Option<&Setup>) -> Result<Console> {
        let file = self.log();
        let log = backup::remove(&file)
            .and_then(|()| File::options().create(true).append(true).open(&file));
        let timeout = setup.and_then(|setup| setup.settings.timeout).map(|seconds| seconds.0);
        let variables = setup.map_or(&self.variables, |setup| &setup.variables);
        Ok(Console::new(Sink::Log(log.map_err(Error::io(&file))?), timeout)
            .with_variables(variables.clone()))
    }

    fn log(&self) -> PathBuf {
        self.private.0.join("log")
    }

    /// `problem`, with the end of the last console's output.
    pub fn failure(&self, problem: &str) -> Error {
        let log = fs::read(self.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(log.trim_ascii());
        let lines: Vec<&str> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n  ");
        Error::Runner(if last.is_empty() {
            problem.to_owned()
        } else {
            format!("{problem}:\n  {last}")
        })
    }
}
