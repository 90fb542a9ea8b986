//! Finds the units of the configuration that tools read, which no trace holds.

use rustc_hash::FxHashSet;
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::paths::{self, folder_of};
use testwake_project::tree;

use super::Tracer;
use crate::analysis::{ids, package_named};
use crate::source::configuration::{self, FIELDS, FOLDER};
use crate::source::tsconfig;

const PLUG_AND_PLAY: [&str; 2] = [".pnp.cjs", ".pnp.data.json"];

impl Tracer<'_> {
    /// The units of the configuration that applies to every test.
    pub(super) fn common_configuration(&mut self) -> Result<Vec<u32>> {
        let source = self.source;
        let mut units = vec![self.configuration(&source.folder)?];
        let wide = source.tsconfigs().filter(|path| tsconfig::package_for(source, path).is_none());
        units.extend(wide.map(|path| self.naming.file(path)));
        // Under Yarn's Plug'n'Play there is no `node_modules`, and these say what is installed.
        for folder in self.root.ancestors().filter(|folder| folder.join(PLUG_AND_PLAY[0]).exists())
        {
            let maps = PLUG_AND_PLAY.map(|name| paths::relative(self.root, &folder.join(name)));
            units.extend(maps.map(|path| self.naming.file(&path)));
        }
        // The root may be one package of a repository that configures them all.
        let top = paths::repository_top(self.root).unwrap_or(self.root);
        for folder in self.root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let path = paths::relative(self.root, &entry.path());
                if configuration::is_configuration(source.runner, &path) {
                    units.push(self.naming.file(&path));
                }
            }
        }
        Ok(units)
    }

    /// The unit of the configuration that applies in `folder`.
    pub(super) fn configuration(&mut self, folder: &str) -> Result<u32> {
        let unit = self.naming.unit(&[folder, FOLDER].concat());
        if !self.configured.insert(unit) {
            return Ok(unit);
        }
        let mut units = Vec::new();
        if folder != "." {
            units.push(self.configuration(folder_of(folder))?);
        }
        let source = self.source;
        for path in source.files_in(folder) {
            if configuration::is_package(path) {
                units.push(self.naming.unit(&[path, FIELDS].concat()));
            } else if configuration::is_configuration(source.runner, path) {
                units.extend(self.naming.one_within(path, ids::UNTRACED)?);
                units.extend(self.bases(path));
                // Presets, plugins and bases are named in strings.
                for quoted in self.text(path).split(['"', '\'']) {
                    let name = package_named(quoted);
                    let name = name.filter(|name| !source.packages.folders(name).is_empty());
                    units.extend(name.map(|name| self.package(name)));
                }
            }
        }
        self.naming.traces.share(unit, units);
        Ok(unit)
    }

    /// The data files that a configuration names, as a tsconfig does the one that it extends. A tool
    /// may have read them before the watch began.
    fn bases(&mut self, path: &str) -> Vec<u32> {
        let (mut next, mut found) = (vec![path.to_owned()], FxHashSet::default());
        while let Some(file) = next.pop() {
            let folder = self.root.join(folder_of(&file));
            // Jest's plugin knows which files its transformers are given, and for which project.
            let may_be_path = |text: &&str| {
                text.starts_with('.')
                    || text.ends_with(".json") && self.source.runner != Runner::Jest
            };
            let text = self.text(&file);
            let quoted = text.split(['"', '\'']).filter(may_be_path);
            let named = quoted.map(|it| paths::relative(self.root, &paths::tidy(&folder.join(it))));
            let in_packages = tsconfig::bases_in_packages(self.source, &file).into_iter();
            for id in named
                .flat_map(|it| [format!("{it}.json"), it])
                .chain(in_packages.map(str::to_owned))
            {
                let is_data = id.ends_with(".json") && !configuration::is_probed(&id);
                let is_there = tree::find(&self.source.scan.tree, &id).is_some();
                if is_data && is_there && found.insert(id.clone()) {
                    next.push(id);
                }
            }
        }
        found.iter().map(|id| self.naming.file(id)).collect()
    }
}
