//! What a change does to the definitions of targets, which today's graph cannot show.

use std::path::Path;

use super::Bazel;
use super::graph::Notes;
use super::listing::{Listing, is_extension, is_package_file};
use super::outline::Outline;
use super::overlay::Overlay;
use super::program::Program;
use super::targets::Kind;
use crate::git::{Diff, Side};
use crate::runners::{Change, ChangeKind, Doubt, Widening};
use crate::{Error, Result, paths};

impl Bazel<'_> {
    pub(super) fn consequences_of(&self, notes: &Notes, change: &Change<'_>) -> Result<Widening> {
        let paths: Vec<&str> = change.paths.iter().map(|it| it.0.as_str()).collect();
        if let Some(path) = paths.iter().find(|&&it| notes.configuration.contains(it)) {
            let message =
                format!("{path} configures Bazel or an external repository, so everything runs");
            return Ok(Widening::everything(Some(path), message));
        }
        let Some(diff) = change.diff else {
            return Ok(whole_packages(notes, &paths));
        };
        // Any file that comes or goes may be in a glob.
        let affects_loading = |(path, kind): &(String, ChangeKind)| {
            *kind != ChangeKind::Edited || is_package_file(path) || is_loaded(notes, path)
        };
        if !change.paths.iter().any(affects_loading) {
            return Ok(Widening::default());
        }
        let base = self.outline_of(notes, diff, Side::Base, &paths)?;
        let head = diff.has_head_commit().then(|| self.outline_of(notes, diff, Side::Head, &paths));
        let head = head.transpose()?;
        let explained = paths.iter().filter(|&&it| base.files.contains(it));
        Ok(Widening {
            changed: Vec::from_iter(base.differences(head.as_ref().unwrap_or(&notes.outline))),
            explained: explained.map(|&it| it.to_owned()).collect(),
            doubts: Vec::new(),
        })
    }

    /// The workspace with `paths` as they are on one side.
    fn outline_of(
        &self,
        notes: &Notes,
        diff: &Diff,
        side: Side,
        paths: &[&str],
    ) -> Result<Outline> {
        let texts = diff.read(side, paths).map_err(|failure| Error::Runner(failure.0))?;
        let overlay = Overlay::new(&self.setup.root, paths.iter().copied().zip(texts).collect())?;
        let key = notes.key(&Listing::of(overlay.root()));
        let outline = match self.kept_outline(key)? {
            Some(outline) => outline,
            None => self.load(notes, &overlay).map_err(|error| {
                let name = if side == Side::Base { "base" } else { "head" };
                let error = overlay.without_its_folder(&error.to_string());
                Error::Runner(format!("Bazel cannot load the {name} to compare it: {error}"))
            })?,
        };
        self.keep_outline(key, &outline)?;
        Ok(outline)
    }

    fn load(&self, notes: &Notes, overlay: &Overlay) -> Result<Outline> {
        self.workspace.progress("asking Bazel about the base", 0, 0);
        let program = Program(&self.setup);
        let mut command = program.command();
        // In batch mode no server outlives the query.
        command.current_dir(overlay.root()).arg("--batch");
        command.arg(format!("--output_base={}", overlay.output_base().display()));
        // The configuration is today's, so today's external repositories serve with no download.
        let reused = notes.fetched.iter().filter(|it| Path::new(&it.1).is_dir());
        let reused = reused.map(|(name, folder)| format!("--override_repository={name}={folder}"));
        let targets = program.main_targets(command, reused.collect())?;
        let is_elsewhere = |kind: &Kind| matches!(kind, Kind::Package { location, .. } if !location.starts_with(overlay.root()));
        if targets.0.values().any(|it| is_elsewhere(&it.kind)) {
            return Err(Error::Runner(
                "it loaded another workspace; let its wrapper script keep the current folder"
                    .into(),
            ));
        }
        Ok(Outline::of(overlay.root(), &targets))
    }
}

fn is_loaded(notes: &Notes, path: &str) -> bool {
    is_extension(path) && notes.outline.files.contains(path)
}

/// With no earlier text, any target that a file takes part in defining may differ.
fn whole_packages(notes: &Notes, paths: &[&str]) -> Widening {
    let mut widening = Widening::default();
    for &path in paths.iter().filter(|&&it| is_package_file(it) || is_loaded(notes, it)) {
        let mut packages: Vec<_> =
            notes.packages.iter().filter(|it| it.1.files.contains(path)).collect();
        if packages.is_empty() {
            continue;
        }
        if is_package_file(path) {
            // A new package takes files out of the globs of the one around it.
            let mut above =
                paths::folders_of(path).skip(1).map(|it| if it == "." { "" } else { it });
            packages.extend(above.find_map(|it| notes.packages.get_key_value(it)));
        }
        widening.changed.extend(packages.iter().flat_map(|it| &it.1.labels).cloned());
        let names = match &packages[..] {
            [only] => format!("//{}", only.0),
            [one, other] => format!("//{} and //{}", one.0, other.0),
            _ => format!("{} packages", packages.len()),
        };
        let message = format!(
            "there is no earlier {path} to compare with, so all targets of {names} count as changed; --base is more exact"
        );
        widening.doubts.push(Doubt {
            path: Some(path.to_owned()),
            message,
            runs_everything: false,
        });
    }
    widening
}
