//! What configuring a build reads and writes.

use std::path::{Path, PathBuf};

use testwake_ecosystem::Setup;
use testwake_model::Result;
use testwake_project::paths;

use super::disk::Place;
use super::graph::Grapher;
use super::mentions::Guess;
use super::steps::{Action, Tree, has_extension, name_of};
use super::widening::Widened;

/// Stands for the build files and the options.
pub(super) const CONFIGURATION: &str = "<configuration>";

/// Whether configuring only fills a file in, to make a source or a header of it.
fn is_code_template(path: &Path) -> bool {
    let inner = Path::new(path.file_stem().unwrap_or_default());
    has_extension(path, &["in", "cmake", "cmakein", "meson"])
        && has_extension(inner, &["h", "hh", "hpp", "hxx", "c", "cc", "cpp", "cxx"])
}

impl Grapher<'_> {
    /// Every test depends on the build files and the options. Returns the former.
    pub fn add_build_files(&mut self, tree: &Tree) -> Result<Vec<String>> {
        let (disk, all) = (self.disk, self.widening_unit(Widened::BuildFiles));
        let own = self.steps.build_files.iter().filter(|path| disk.place(path) == Place::Project);
        let own: Vec<&PathBuf> = own.filter(|path| !self.is_ignored(path)).collect();
        let configured = std::mem::take(&mut self.configured);
        let is_filled_in = |template: &&PathBuf| {
            is_code_template(template)
                && configured.iter().any(|output| {
                    self.files.is_code(output) && output.file_name() == template.file_stem()
                })
        };
        let (templates, build_files): (Vec<_>, Vec<_>) = own.into_iter().partition(is_filled_in);
        for path in &configured {
            let (unit, text) = (disk.unit(path), disk.text(path)?.unwrap_or_default());
            let content = format!("<configured>::{}", disk.path_from_build(path));
            self.define(&unit, content, &(disk.portable(&text), super::is_program(path)));
            // A template can be filled in twice, under any name, and a file can be a mere copy.
            if self.files.is_code(path) {
                templates.iter().for_each(|template| _ = self.depend(&unit, template));
            }
            self.guesses.push((unit, Guess::Original(name_of(path).to_owned())));
        }
        build_files.iter().for_each(|file| _ = self.depend(all, file));
        for path in self.code_read_by_configuring()? {
            self.depend(all, &path);
        }
        self.define_flags(CONFIGURATION, "<options>".into(), &disk.portable(&tree.options));
        self.edge(CONFIGURATION, all);
        let settings = tree.test_settings.as_deref().map(|text| disk.portable(text));
        self.define_flags("<runner>", "<test settings>".into(), &settings);
        for test in self.graph.tests.clone() {
            self.edge(&test, CONFIGURATION);
            self.edge(&test, "<runner>");
        }
        Ok(build_files.into_iter().map(|file| disk.unit(file)).collect())
    }

    /// The files and folders that the build writes, from the root.
    pub fn outputs(&self, setup: &Setup, tree: &Tree) -> Vec<String> {
        let disk = self.disk;
        if !disk.is_in_source() {
            let own = [setup.build_dir.clone(), disk.path_from_root(&disk.build)];
            return own.into_iter().chain(tree.litter.iter().cloned()).collect();
        }
        let made = self
            .steps
            .list
            .iter()
            .filter(|step| matches!(step.action, Action::Compile | Action::Link));
        let mut outputs: Vec<_> = made.map(|step| disk.path_from_root(step.output())).collect();
        for file in self.steps.build_files.iter().filter(|file| name_of(file) == "CMakeLists.txt") {
            let folder = disk.path_from_root(file.parent().unwrap_or(file));
            outputs.extend(tree.litter.iter().map(|name| paths::join(&folder, name)));
        }
        outputs
    }
}
