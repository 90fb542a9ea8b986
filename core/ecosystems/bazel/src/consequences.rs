//! What a change does to the definitions of targets, which today's graph cannot show.

use std::path::Path;

use testwake_ecosystem::Setup;
use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_model::{Error, Fallback, FallbackKind, Result, Widening, ids};
use testwake_project::git::{Diff, Side};
use testwake_project::{Project, paths};

use crate::graph::Notes;
use crate::listing::{Listing, is_extension, is_package_file};
use crate::outline::{self, Outline};
use crate::overlay::Overlay;
use crate::program::Program;
use crate::targets::Kind;
use crate::workspace::Workspace;

pub(crate) struct Comparison<'a> {
    pub project: &'a Project,
    pub setup: &'a Setup,
    pub workspace: Workspace,
    pub notes: Notes,
}

struct ChangedPath<'a> {
    from_root: &'a str,
    /// From the workspace.
    own: String,
    kind: ChangeKind,
}

impl Comparison<'_> {
    pub fn consequences(&self, change: &Change<'_>) -> Result<Widening> {
        let notes = &self.notes;
        let mut changed = Vec::from_iter(change.paths.iter().map(|(path, kind)| ChangedPath {
            from_root: path,
            own: self.workspace.own_path(path),
            kind: *kind,
        }));
        if let Some(found) = changed.iter().find(|path| notes.configuration.contains(&path.own)) {
            let path = found.from_root;
            let message =
                format!("{path} configures Bazel or an external repository, so everything runs");
            return Ok(Widening::everything(Some(path), message));
        }
        // Only the main repository is compared, and an overlay must not write outside its copy.
        changed.retain(|path| !ids::is_outside(&path.own));
        let Some(diff) = change.diff else {
            return Ok(whole_packages(notes, &changed));
        };
        // Any file that comes or goes may be in a glob.
        let affects_loading = |path: &ChangedPath<'_>| {
            path.kind != ChangeKind::Edited || is_build_file(notes, &path.own)
        };
        if !changed.iter().any(affects_loading) {
            return Ok(Widening::default());
        }
        let base = self.outline_of(diff, Side::Base, &changed)?;
        let head = diff.has_head_commit().then(|| self.outline_of(diff, Side::Head, &changed));
        let head = head.transpose()?;
        let explained = changed.iter().filter(|path| base.files.contains(&path.own));
        Ok(Widening {
            changed: Vec::from_iter(base.differences(head.as_ref().unwrap_or(&notes.outline))),
            explained: explained.map(|path| path.from_root.to_owned()).collect(),
            fallbacks: Vec::new(),
        })
    }

    /// The workspace with the changed files as they are on one side.
    fn outline_of(&self, diff: &Diff, side: Side, changed: &[ChangedPath<'_>]) -> Result<Outline> {
        let from_root = Vec::from_iter(changed.iter().map(|path| path.from_root));
        let texts = diff.read(side, &from_root).map_err(|failure| Error::Runner(failure.0))?;
        let replacements = changed.iter().map(|path| path.own.as_str()).zip(texts).collect();
        let overlay = Overlay::new(&self.workspace.folder, replacements)?;
        let key = self.notes.key(&Listing::of(overlay.root(), self.workspace.is_root()));
        let outline = match outline::kept(self.project, key)? {
            Some(outline) => outline,
            None => self.load(&overlay).map_err(|error| {
                let name = if side == Side::Base { "base" } else { "head" };
                let error = overlay.without_its_folder(&error.to_string());
                Error::Runner(format!("Bazel cannot load the {name} to compare it: {error}"))
            })?,
        };
        outline::keep(self.project, key, &outline)?;
        Ok(outline)
    }

    fn load(&self, overlay: &Overlay) -> Result<Outline> {
        self.project.progress("asking Bazel about the base", 0, 0);
        let program = Program(self.setup);
        let mut command = program.command();
        // In batch mode no server outlives the query.
        command.current_dir(overlay.root()).arg("--batch");
        command.arg(format!("--output_base={}", overlay.output_base().display()));
        // The configuration is today's, so today's external repositories serve with no download.
        let reused = self.notes.fetched.iter().filter(|(_, folder)| Path::new(folder).is_dir());
        let reused = reused.map(|(name, folder)| format!("--override_repository={name}={folder}"));
        let targets = program.main_targets(command, reused.collect())?;
        let is_elsewhere = |kind: &Kind| matches!(kind, Kind::Package { location, .. } if !location.starts_with(overlay.root()));
        if targets.0.values().any(|target| is_elsewhere(&target.kind)) {
            return Err(Error::Runner(
                "it loaded another workspace; let its wrapper script keep the current folder"
                    .into(),
            ));
        }
        Ok(Outline::of(overlay.root(), &targets))
    }
}

/// Whether Bazel reads a file to define targets.
fn is_build_file(notes: &Notes, path: &str) -> bool {
    is_package_file(path) || is_extension(path) && notes.outline.files.contains(path)
}

/// With no earlier text, any target that a file takes part in defining may differ.
fn whole_packages(notes: &Notes, changed: &[ChangedPath<'_>]) -> Widening {
    let mut widening = Widening::default();
    for ChangedPath { from_root, own: path, .. } in
        changed.iter().filter(|path| is_build_file(notes, &path.own))
    {
        let mut packages: Vec<_> =
            notes.packages.iter().filter(|(_, package)| package.files.contains(path)).collect();
        if packages.is_empty() {
            continue;
        }
        if is_package_file(path) {
            // A new package takes files out of the globs of the one around it.
            let mut above = paths::folders_of(path)
                .skip(1)
                .map(|folder| if folder == "." { "" } else { folder });
            packages.extend(above.find_map(|name| notes.packages.get_key_value(name)));
        }
        widening.changed.extend(packages.iter().flat_map(|(_, package)| &package.labels).cloned());
        let names = match &packages[..] {
            [only] => format!("//{}", only.0),
            [one, other] => format!("//{} and //{}", one.0, other.0),
            _ => format!("{} packages", packages.len()),
        };
        let message = format!(
            "there is no earlier {from_root} to compare with, so all targets of {names} count as changed; --base is more exact"
        );
        widening.fallbacks.push(Fallback::new(FallbackKind::Widened, Some(from_root), message));
    }
    widening
}
