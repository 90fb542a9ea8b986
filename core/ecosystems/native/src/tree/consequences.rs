//! What a change takes out of the closure, which the build after it cannot show.

use std::collections::BTreeSet;
use std::path::Path;

use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_model::{Error, Fallback, FallbackKind, Result, Widening};
use testwake_project::git::{Diff, Side};
use testwake_project::{git, paths};

use super::notes::Notes;
use super::steps::name_of;
use super::test_inputs::FOLDER;
use crate::analysis::{Dialect, Loss, Outline};

fn widen(
    widening: &mut Widening,
    path: &str,
    units: impl IntoIterator<Item = String>,
    message: String,
) {
    let before = widening.changed.len();
    widening.changed.extend(units);
    if widening.changed.len() > before {
        widening.fallbacks.push(Fallback::new(FallbackKind::Widened, Some(path), message));
    }
}

impl Notes {
    pub fn consequences(&self, root: &Path, change: &Change<'_>) -> Result<Widening> {
        let (mut widening, mut edited) = (Widening::default(), Vec::new());
        for (path, kind) in change.paths {
            if self.build_files.contains(path) {
                let message = format!(
                    "the build file {path} changed, and it can change any flag or test, so everything runs"
                );
                return Ok(Widening::everything(Some(path), message));
            }
            match self.files.get(path) {
                Some(file) if *kind != ChangeKind::Added && !file.objects.is_empty() => {
                    edited.push(path.as_str())
                }
                Some(_) => {}
                None => self.add_unbuilt_path(&mut widening, path, *kind),
            }
        }
        for &path in &edited {
            let message = format!(
                "{path} changed, and that may take a static constructor from a variable, so every test that links its library runs"
            );
            let objects = self.may_construct(&self.files[path].objects);
            widen(&mut widening, path, BTreeSet::from_iter(self.targets_of(&objects)), message);
        }
        // `--files` does not say how a file changed, but an edit that is not committed shows.
        let uncommitted = (change.diff.is_none() && !edited.is_empty())
            .then(|| git::diff(root, "HEAD", None).ok());
        if let Some(diff) = change.diff.or(uncommitted.flatten().as_ref()) {
            self.add_edits(&mut widening, diff, &edited)?;
        }
        for path in edited.into_iter().filter(|_| change.diff.is_none()) {
            let lost =
                self.files[path].objects.iter().flat_map(|&object| &self.objects[object].lost);
            self.add_lost(&mut widening, path, lost);
        }
        Ok(widening)
    }

    /// A path that nothing was built from.
    fn add_unbuilt_path(&self, widening: &mut Widening, path: &str, kind: ChangeKind) {
        let named =
            paths::folders_of(path).chain([path]).filter(|folder| self.folders.contains(*folder));
        widening.changed.extend(named.map(|folder| [FOLDER, folder].concat()));
        let name = name_of(Path::new(path));
        let namesakes = self
            .files
            .iter()
            .filter(|(other, file)| name_of(Path::new(other)) == name && !file.configures);
        let users: Vec<usize> =
            namesakes.flat_map(|(_, file)| file.objects.iter().copied()).collect();
        let all: Vec<usize> = (0..self.objects.len()).collect();
        let targets = |objects: &[usize]| BTreeSet::from_iter(self.targets_of(objects));
        match (kind, Dialect::of(path)) {
            (ChangeKind::Deleted, Some(Dialect::Header)) if !users.is_empty() => {
                let message = format!(
                    "{path} was deleted and may have shadowed another {name}, so every test runs that links a user of that header"
                );
                widen(widening, path, targets(&users), message);
                widening.explained.push(path.to_owned());
            }
            (ChangeKind::Deleted, Some(_)) => {
                let message = format!(
                    "{path} was deleted and the build no longer shows what used it, so every compiled test runs"
                );
                widen(widening, path, targets(&all), message);
            }
            (ChangeKind::Added, Some(Dialect::Header)) => {
                let message = format!(
                    "{path} is new and may shadow another {name}, so every test runs that links a user of that header"
                );
                widen(widening, path, targets(&users), message);
            }
            _ => {}
        }
    }

    fn add_edits(&self, widening: &mut Widening, diff: &Diff, edited: &[&str]) -> Result<()> {
        let differs =
            |path: &&str| diff.paths.binary_search_by(|changed| changed.as_str().cmp(path)).is_ok();
        let edited: Vec<&str> = edited.iter().copied().filter(differs).collect();
        let read = |side| diff.read(side, &edited).map_err(|failure| Error::Runner(failure.0));
        for ((path, old), new) in edited.iter().zip(read(Side::Base)?).zip(read(Side::Head)?) {
            let (Some(old), objects) = (old, &self.files[*path].objects) else { continue };
            // A file of any other name is included by some source, in some place.
            let dialect = Dialect::of(path).unwrap_or(Dialect::Header);
            let [old, new] =
                [old, new.unwrap_or_default()].map(|text| Outline::new(&text, dialect));
            match self.macros.loss(&old, &new) {
                Loss::Names(names) => {
                    let lacks = |symbol: &String| {
                        objects.iter().any(|&object| !self.objects[object].defines.contains(symbol))
                    };
                    let named = self
                        .users
                        .keys()
                        .filter(|symbol| names.iter().any(|name| name.matches(symbol)));
                    self.add_lost(widening, path, named.filter(|symbol| lacks(symbol)));
                }
                Loss::Unknown => {
                    let message = format!(
                        "{path} changed outside its function bodies and may have lost a symbol or a static constructor, so every test that links its library runs"
                    );
                    widen(widening, path, BTreeSet::from_iter(self.targets_of(objects)), message);
                }
            }
        }
        Ok(())
    }

    fn add_lost<'a>(
        &self,
        widening: &mut Widening,
        path: &str,
        symbols: impl Iterator<Item = &'a String>,
    ) {
        for (symbol, users) in symbols.filter_map(|symbol| self.users.get_key_value(symbol)) {
            let message = format!(
                "{path} no longer defines the symbol {symbol}, which something else must supply, so the tests that use it run"
            );
            widen(
                widening,
                path,
                users.iter().map(|&user| self.objects[user].unit.clone()),
                message,
            );
        }
    }
}
