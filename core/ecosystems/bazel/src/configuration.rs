//! What every test depends on though no target says so: Bazel's options, and whatever defines the
//! external repositories.
//!
//! No query reports these. They are the files at fixed places, the files and targets that a word
//! in one of those names, and the inputs that Bazel noted for the repositories that it fetched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testwake_ecosystem::Setup;
use testwake_project::paths::{self, RealPath};

use crate::labels;
use crate::listing::{is_extension, is_package_file};
use crate::targets::{Kind, Targets};
use crate::workspace::is_workspace;

/// Bazel or Bazelisk reads these, so one that appears is a change too.
const FIXED: [&str; 13] = [
    ".bazelignore",
    ".bazeliskrc",
    ".bazelrc",
    ".bazelversion",
    "MODULE.bazel",
    "MODULE.bazel.lock",
    "REPO.bazel",
    "VENDOR.bazel",
    "WORKSPACE",
    "WORKSPACE.bazel",
    "WORKSPACE.bzlmod",
    "platform_mappings",
    "tools/bazel",
];

/// Options whose value only looks like a label.
const FILTERS: [&str; 6] = [
    "--deleted_packages",
    "--flaky_test_attempts",
    "--instrumentation_filter",
    "--output_filter",
    "--per_file_copt",
    "--runs_per_test",
];

const WORKSPACE_VARIABLE: &str = "%workspace%/";

/// The bazelrc files that Bazel reads besides the workspace's.
pub(crate) fn outside_rc_files(setup: &Setup) -> Vec<PathBuf> {
    let home = std::env::home_dir().map(|home| home.join(".bazelrc"));
    let named = std::env::var("BAZELRC").unwrap_or_default();
    let named = named
        .split(',')
        .filter(|file| !file.is_empty())
        .map(|file| setup.working_folder().join(file));
    home.into_iter().chain(["/etc/bazel.bazelrc".into()]).chain(named).collect()
}

/// Every run of characters that could be a label or a path, outside lines of comment.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |character: char| character.is_alphanumeric() || "@/:._-+~".contains(character);
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let tokens = lines.flat_map(str::split_whitespace);
    let tokens = tokens.filter(|token| !FILTERS.iter().any(|filter| token.starts_with(filter)));
    tokens
        .flat_map(move |token| token.split(move |character| !is_part(character)))
        .filter(|word| !word.is_empty())
}

/// The label that a word of a file in `package` would be, if its repository is the main one.
pub(crate) fn label_in_main(word: &str, package: &str) -> Option<String> {
    let Some((_, rest)) = word.split_once("//") else {
        return word.starts_with(':').then(|| format!("//{package}{word}"));
    };
    Some(match rest.contains(':') {
        true => format!("//{rest}"),
        false => format!("//{rest}:{}", rest.rsplit('/').next()?),
    })
}

pub(crate) fn read_text(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

#[derive(Default)]
pub(crate) struct Configuration {
    pub files: BTreeSet<String>,
    pub targets: BTreeSet<String>,
    /// The external repositories whose targets it names, as it spells them.
    pub repositories: BTreeSet<String>,
    /// The local repositories whose folders it names, fetched or not.
    pub folders: BTreeSet<String>,
}

pub(crate) struct Reader<'a> {
    root: &'a Path,
    targets: &'a Targets,
    /// The packages of the main repository.
    packages: BTreeSet<&'a str>,
    /// What the main repository may be called.
    own_names: BTreeSet<String>,
    found: Configuration,
}

impl<'a> Reader<'a> {
    pub fn new(setup: &Setup, root: &'a Path, targets: &'a Targets) -> Self {
        let packages =
            targets.0.iter().filter(|(_, target)| matches!(target.kind, Kind::Package { .. }));
        let packages = packages.filter_map(|(label, _)| Some(labels::in_main(label)?.0)).collect();
        let own_names = own_names(root);
        let mut this = Self { root, targets, packages, own_names, found: Default::default() };
        FIXED.into_iter().for_each(|path| this.add_file(path.to_owned()));
        let program = setup.settings.program.iter().flat_map(|argv| &argv.0);
        let words = Vec::from_iter(program.chain(setup.usual_args()));
        for (index, word) in words.iter().enumerate() {
            match word.strip_prefix("--bazelrc") {
                Some("") => words.get(index + 1).into_iter().for_each(|file| this.import(file)),
                Some(rest) => this.import(rest.trim_start_matches('=')),
                None => {}
            }
            this.read_options(word);
        }
        outside_rc_files(setup).iter().for_each(|file| this.read_options(&read_text(file)));
        this
    }

    pub fn finish(self) -> Configuration {
        self.found
    }

    /// Reads a file that Bazel wrote, which spells each input's label in full.
    pub fn read_record(&mut self, text: &str) {
        for path in words(text).filter_map(|word| Some(word.split_once("@//")?.1)) {
            self.add_if_present(path.replace(':', "/").trim_start_matches('/'));
        }
    }

    fn add_file(&mut self, path: String) {
        if !self.found.files.insert(path.clone()) {
            return;
        }
        let location = self.root.join(&path);
        let text = || read_text(&location);
        let name = path.rsplit('/').next().unwrap_or_default();
        if name.ends_with(".lock") {
            self.read_record(&text());
        } else if name.ends_with("rc") {
            self.read_options(&text());
        } else if is_extension(name) {
            let package = paths::folders_of(&path).find(|folder| self.packages.contains(folder));
            self.read_words(&text(), Some(package.unwrap_or_default()));
        } else if name.ends_with(".bazel") || name.starts_with("WORKSPACE") {
            self.read_words(&text(), None);
        }
        if let Ok(real) = location.real_path() {
            self.found.files.insert(paths::relative(self.root, &real));
        }
    }

    fn read_options(&mut self, text: &str) {
        let text = text.replace(WORKSPACE_VARIABLE, "");
        for line in text.lines().map(|line| shlex::split(line).unwrap_or_default()) {
            // The file need not exist, and its name may be any.
            if let [command, .., file] = &line[..]
                && (command == "import" || command.starts_with("try-import"))
            {
                self.import(file);
            }
        }
        self.read_words(&text, None);
    }

    fn import(&mut self, file: &str) {
        let path = paths::relative(self.root, &paths::tidy(&self.root.join(file)));
        if !self.found.files.contains(&path) {
            self.add_file(path);
            self.read_options(&read_text(&self.root.join(file)));
        }
    }

    /// `package` is that of a `.bzl` file, whose words are often only parts of labels.
    fn read_words(&mut self, text: &str, package: Option<&str>) {
        for word in words(text) {
            let repository =
                word.split_once("//").map(|word| word.0.trim_start_matches(['-', '@']));
            let Some(label) = label_in_main(word, package.unwrap_or_default()) else {
                self.add_if_present(word.trim_start_matches('/'));
                self.add_if_repository(word);
                continue;
            };
            match repository
                .filter(|name| !matches!(*name, "" | "no") && !self.own_names.contains(*name))
            {
                Some(_) if is_extension(word) => {}
                Some(name) => _ = self.found.repositories.insert(name.to_owned()),
                None => self.add_label(label, repository.is_some() && package.is_none()),
            }
        }
    }

    fn add_label(&mut self, label: String, is_whole: bool) {
        let Some(((package, _), path)) = labels::in_main(&label).zip(labels::path(&label)) else {
            return;
        };
        let is_target = match self.targets.0.get(&label) {
            Some(target) => matches!(target.kind, Kind::Rule(_) | Kind::Other),
            // It may have been deleted, or be a pattern such as `//toolchains:all`.
            None => is_whole && self.packages.contains(package) && !self.is_file(&path),
        };
        if is_target {
            self.found.targets.insert(label);
        } else {
            self.add_if_present(&path);
        }
    }

    fn add_if_repository(&mut self, word: &str) {
        let Ok(folder) = self.root.join(word).real_path() else { return };
        if folder != self.root && is_workspace(&folder) {
            self.found.folders.insert(paths::relative(self.root, &folder));
        }
    }

    fn is_file(&self, path: &str) -> bool {
        self.root.join(path).is_file()
    }

    /// Repository rules name BUILD files to write their own, or to find a folder.
    fn add_if_present(&mut self, path: &str) {
        let is_a_package = || {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            is_package_file(path) && self.packages.contains(folder)
        };
        if self.is_file(path) && !is_a_package() {
            self.add_file(paths::relative(self.root, &paths::tidy(&self.root.join(path))));
        }
    }
}

/// The words in the call of `module` or `workspace`, among which is the repository's name.
fn own_names(root: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"] {
        let text = format!("\n{}", read_text(&root.join(file)));
        let calls =
            ["\nmodule(", "\nworkspace("].into_iter().filter_map(|call| text.split_once(call));
        let arguments = calls.filter_map(|(_, rest)| rest.split(')').next());
        names.extend(arguments.flat_map(words).map(str::to_owned));
    }
    names
}
