//! The part of the graph that comes from Bazel's configuration and from external repositories.

use std::collections::BTreeSet;

use testwake_ecosystem::Setup;
use testwake_project::paths;

use super::{CONFIGURATION, Grapher, USER_OPTIONS, VERSION};
use crate::configuration::{Configuration, read_text};
use crate::listing::{is_extension, is_package_file};
use crate::{configuration, listing};

impl Grapher<'_> {
    pub(super) fn add_configuration(&mut self, setup: &Setup) {
        let mut reader = configuration::Reader::new(setup, self.root, self.targets);
        let (external, mut local) = (&self.installation.external, Vec::new());
        let entries = external.read_dir().into_iter().flatten().flatten();
        for name in
            BTreeSet::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()))
        {
            let (folder, marker) = (external.join(&name), external.join(format!("@{name}.marker")));
            if let Some(path) = self.real(&folder) {
                local.push((name, path));
            } else if marker.is_file() {
                reader.read_record(&read_text(&marker));
                // Bazel's own repositories are links, and cost nothing to make again.
                if !folder.is_symlink() || name.contains(['~', '+']) {
                    self.notes.fetched.push((name, folder.to_string_lossy().into_owned()));
                }
            }
        }
        let mut found = reader.finish();
        // These count before Bazel fetches them, so that a first build is no change.
        let unfetched =
            found.folders.iter().filter(|&path| local.iter().all(|(_, known)| *known != *path));
        local.extend(Vec::from_iter(unfetched.map(|path| (path.clone(), path.clone()))));
        local.iter().for_each(|(name, path)| self.add_local_repository(name, path, &mut found));
        for to in found.files.iter().chain(&found.targets) {
            self.edge(CONFIGURATION, to);
        }
        [VERSION, USER_OPTIONS].into_iter().for_each(|to| self.edge(CONFIGURATION, to));
        self.widening(
            CONFIGURATION,
            "every test depends on Bazel's version, its options and the definitions of external repositories",
        );
        self.watched.extend(found.files.iter().cloned());
        self.notes.configuration = found.files;
    }

    /// Only the main repository is compared target by target. A BUILD file of another one stands
    /// for all of its targets, and its `.bzl` files may define repositories.
    fn add_local_repository(&mut self, name: &str, folder: &str, found: &mut Configuration) {
        let mut files = listing::files_below(self.root, folder);
        if folder.split('/').all(|part| matches!(part, "." | "..")) {
            // It holds the workspace, whose files are not its own.
            files.retain(|file| !paths::tidy(&self.root.join(file)).starts_with(self.root));
        }
        self.watched.insert(folder.to_owned());
        let (packages, others): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| is_package_file(file));
        let is_named = name.split(['~', '+']).any(|part| found.repositories.contains(part));
        let has_toolchains = packages.iter().any(|file| {
            let text = read_text(&self.root.join(file));
            text.contains("toolchain") || text.contains("platform(")
        });
        if is_named || has_toolchains {
            return found.files.extend(files);
        }
        let configures = |file: &&String| is_extension(file) || file.ends_with("MODULE.bazel");
        found.files.extend(others.into_iter().filter(configures).cloned());
        let (unit, prefix) = (format!("<repository {name}>"), format!("@@{name}//"));
        let targets = self.targets.rules().filter(|(label, _)| label.starts_with(&prefix));
        let labels: Vec<&str> = targets.map(|(label, _)| label).collect();
        if !labels.is_empty() {
            labels.into_iter().for_each(|label| self.edge(label, &unit));
            packages.into_iter().for_each(|file| self.edge(&unit, file));
            let message = format!(
                "a BUILD file in {folder} changed, so all targets of @@{name} count as changed"
            );
            self.widening(&unit, message);
        }
    }
}
