//! The files that Bazel can see. Unlike git, it follows links and heeds no `.gitignore`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use testwake_graph::Digest;
use testwake_project::paths::RealPath;
use testwake_project::tree::hash_file;
use testwake_project::{REPORT_FOLDER, STATE_FOLDER, paths};

const LINKS: [&str; 4] = ["bazel-bin", "bazel-genfiles", "bazel-out", "bazel-testlogs"];

/// The file by which an output base says what it is.
const OUTPUT_BASE: &str = "DO_NOT_BUILD_HERE";

pub(crate) fn is_package_file(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("BUILD" | "BUILD.bazel"))
}

pub(crate) fn is_extension(path: &str) -> bool {
    path.ends_with(".bzl") || path.ends_with(".scl")
}

/// Tells Bazel's links by their target, so those of any `--symlink_prefix` or checkout count.
pub(crate) fn leads_to_outputs(target: &Path) -> bool {
    target.iter().any(|part| part == "execroot")
}

/// All that loading the packages of a workspace reads of it.
#[derive(Serialize)]
pub(crate) struct Listing {
    /// Every file's name, and the content of BUILD and `.bzl` files.
    pub digest: Digest,
    /// The links that Bazel makes, whether or not it has made them yet.
    pub outputs: BTreeSet<String>,
}

impl Listing {
    /// `has_reports` says that the workspace is the project's root, where the gate writes.
    pub fn of(root: &Path, has_reports: bool) -> Self {
        let ignored = std::fs::read_to_string(root.join(".bazelignore")).unwrap_or_default();
        let ignored = ignored.lines().map(|line| line.trim().trim_end_matches('/'));
        let mut walk = Walk::new(root);
        walk.skipped.extend(ignored.chain(has_reports.then_some(REPORT_FOLDER)).map(str::to_owned));
        walk.outputs.extend(LINKS.map(str::to_owned));
        walk.outputs.extend(root.file_name().map(|name| format!("bazel-{}", name.display())));
        walk.enter(".");
        Self { digest: walk.digest(), outputs: walk.outputs }
    }
}

/// Each file below `folder`, from the root.
pub(crate) fn files_below(root: &Path, folder: &str) -> Vec<String> {
    Walk::below(root, folder).files.into_iter().map(|(path, _)| path).collect()
}

/// The content of each file, and the listing of each folder.
pub(crate) fn digest_of_paths(root: &Path, paths: &[String]) -> Digest {
    let digest = |path: &String| match root.join(path) {
        folder if folder.is_dir() => Walk::below(root, path).digest(),
        file => hash_file(&file),
    };
    Digest::of_value(&Vec::from_iter(paths.iter().map(|path| (path, digest(path)))))
}

struct Walk<'a> {
    root: &'a Path,
    skipped: BTreeSet<String>,
    /// The real folders that are being listed, to which a link must not lead back.
    open: Vec<PathBuf>,
    /// Each with its target, if it is a link.
    files: Vec<(String, Option<String>)>,
    outputs: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    fn new(root: &'a Path) -> Self {
        let (skipped, open, files, outputs) = Default::default();
        Self { root, skipped, open, files, outputs }
    }

    fn below(root: &'a Path, folder: &str) -> Self {
        let mut walk = Self::new(root);
        walk.enter(folder);
        walk
    }

    fn enter(&mut self, folder: &str) {
        let Ok(real) = self.root.join(folder).real_path() else { return };
        if self.open.contains(&real) {
            return;
        }
        let mut entries: Vec<_> = real.read_dir().into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(|entry| entry.file_name());
        if entries.iter().any(|entry| entry.file_name() == OUTPUT_BASE) {
            self.outputs.insert(folder.to_owned());
            return;
        }
        self.open.push(real);
        for entry in entries {
            let (name, kind) = (entry.file_name(), entry.file_type().ok());
            let path = paths::join(folder, &name.to_string_lossy());
            if name == ".git" || name == STATE_FOLDER || self.skipped.contains(&path) {
                continue;
            }
            let link =
                kind.filter(|kind| kind.is_symlink()).and_then(|_| entry.path().read_link().ok());
            match link {
                Some(target) if leads_to_outputs(&target) => _ = self.outputs.insert(path),
                Some(_) if entry.path().is_dir() => self.enter(&path),
                None if kind.is_some_and(|kind| kind.is_dir()) => self.enter(&path),
                _ => self
                    .files
                    .push((path, link.map(|target| target.to_string_lossy().into_owned()))),
            }
        }
        self.open.pop();
    }

    fn digest(&self) -> Digest {
        let loaded =
            self.files.iter().filter(|(path, _)| is_package_file(path) || is_extension(path));
        let contents: Vec<Digest> =
            loaded.map(|(path, _)| hash_file(&self.root.join(path))).collect();
        Digest::of_value(&(&self.files, contents))
    }
}
