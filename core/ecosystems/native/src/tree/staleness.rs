//! How a build tree lags behind its sources.

use testwake_ecosystem::Setup;
use testwake_graph::Digest;
use testwake_model::{Fallback, FallbackKind, Widening};

use super::notes::Notes;
use crate::analysis::{Dialect, Outline};

/// The first of some names, and how many more there are.
fn some_of(names: &[&str]) -> String {
    match names.len() {
        1 => names[0].to_owned(),
        count => format!("{} and {} more", names[0], count - 1),
    }
}

impl Notes {
    pub fn staleness(&self, setup: &Setup) -> Widening {
        let stale = format!("the build tree {} is stale", setup.build_dir);
        if let Some(why) = &self.unusable {
            return Widening::everything(
                None,
                format!("{stale}: {why}, so everything runs; build it first"),
            );
        }
        let (mut widening, mut edited, mut reshaped) =
            (Widening::default(), Vec::new(), Vec::new());
        for (path, file) in &self.files {
            let location = setup.root.join(path);
            if file.built.is_none() || file.is_untouched(&location) {
                continue;
            }
            let text = std::fs::read(&location).ok();
            let then = text.as_ref().zip(file.then);
            if then.is_some_and(|(text, then)| Digest::of(text) == then.0) {
                continue;
            } else if file.configures {
                let message = format!(
                    "{stale}: {path} changed after it was configured, so everything runs; build it first"
                );
                return Widening::everything(Some(path), message);
            }
            widening.changed.push(path.clone());
            let outline = |text: &[u8]| Some(Outline::new(text, Dialect::of(path)?).fingerprint());
            if file.objects.is_empty()
                || then.is_some_and(|(text, then)| then.1.is_some() && outline(text) == then.1)
                    && self.may_construct(&file.objects).is_empty()
            {
                edited.push(path.as_str());
            } else {
                // It may now define a symbol that a program takes from elsewhere, or a constructor.
                widening.changed.extend(self.targets_of(&file.objects));
                reshaped.push(path.as_str());
            }
        }
        widening.changed.extend(self.unbuilt.iter().flat_map(|(_, units)| units.iter().cloned()));
        let unbuilt = self.unbuilt.iter().map(|(name, _)| name.as_str()).collect();
        let lags = [
            (edited, true, "changed after the build, so the tests that used it then run"),
            (reshaped, true, "changed after the build, so every test that links its library runs"),
            (unbuilt, false, "must still be built, so the tests that may need it run"),
        ];
        for (names, are_files, what) in lags.into_iter().filter(|(names, ..)| !names.is_empty()) {
            let message = format!("{stale}: {} {what}; build it first", some_of(&names));
            let path = are_files.then(|| names[0]);
            widening.fallbacks.push(Fallback::new(FallbackKind::Widened, path, message));
        }
        widening
    }
}
