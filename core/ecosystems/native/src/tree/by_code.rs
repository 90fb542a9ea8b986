//! Derives the graph in which programs lead to their code, from the one in which they lead to sources.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_binary::{Unreadable, without_version};
use testwake_ecosystem::describing::ByCode;
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_model::ids::UNTRACED;

use super::configuring::CONFIGURATION;
use super::disk;
use super::graph::Grapher;
use super::linking::TARGET;
use super::steps::{Action, is_object};
use super::widening::Widened;
use crate::code::{ANY_CODE, ImageFile, Images, START_UP, VERSION};

/// Starts the id of the files that an object's strings name.
const NAMED: &str = "<named files>::";

/// The most that a compiler aligns data to by itself.
const USUAL_ALIGNMENT: u64 = 32;

/// The widenings that a program's own edges go through.
const OF_PROGRAMS: [Widened; 6] = [
    Widened::Constructors,
    Widened::WholeArchives,
    Widened::WeakSymbols,
    Widened::LoadedCode,
    Widened::Lto,
    Widened::UnreadObjects,
];

impl Grapher<'_> {
    /// Finds the programs and shared libraries whose code can be compared, by step. The others stay with
    /// the graph of files, and say so.
    pub fn add_images(&mut self) -> Result<(Images, Vec<usize>)> {
        let is_image = |&step: &usize| self.is_built_program(step) || self.is_built_library(step);
        let all = Vec::from_iter(self.needed.iter().copied().filter(is_image));
        let check = |&step: &usize| {
            let file =
                std::fs::File::open(self.step(step).output()).map_err(|_| Unreadable::Format);
            Some((step, file.and_then(testwake_binary::check).err()?))
        };
        let unreadable: FxHashMap<usize, Unreadable> = all.iter().filter_map(check).collect();
        let mut linked = BTreeMap::new();
        for step in all {
            let targets = self.link(step)?.1;
            let is_missing = |&target: &usize| self.step(target).ran.is_none();
            if let Some(why) = targets.iter().find_map(|target| unreadable.get(target)) {
                let kind = if *why == Unreadable::Stripped {
                    Widened::Stripped
                } else {
                    Widened::OtherFormat
                };
                let marker = self.widening_unit(kind);
                self.edge(marker, &self.disk.unit(self.step(step).output()));
            } else if !targets.iter().any(is_missing) {
                linked.insert(step, targets);
            }
        }
        let images = self.images(&linked);
        // A trace has these, and must lead to the sources while the tree is out of date.
        for (file, &step) in images.list.iter().zip(linked.keys()) {
            self.depend_on_step(&file.id(START_UP), step);
        }
        self.follow_steps()?;
        Ok((images, linked.into_keys().collect()))
    }

    /// `linked` has each image's step, with the steps that link its parts.
    fn images(&self, linked: &BTreeMap<usize, BTreeSet<usize>>) -> Images {
        let mut images = Images {
            folders: self.disk.folders(),
            root: self.disk.root.clone(),
            build: self.disk.build.clone(),
            ..Images::default()
        };
        let places: FxHashMap<usize, usize> = linked.keys().copied().zip(0..).collect();
        let (mut sources, mut labels) = (FxHashMap::default(), FxHashSet::default());
        for (&step, targets) in linked {
            let (path, parts) =
                (self.step(step).output(), || targets.iter().map(|it| &self.linker.parts[it]));
            let compiled = parts()
                .flat_map(|parts| &parts.objects)
                .filter(|&&it| self.step(it).action == Action::Compile);
            let mut own = BTreeSet::new();
            for (&object, source) in
                compiled.filter_map(|it| Some((it, self.step(*it).inputs.first()?)))
            {
                let number = *sources.entry(source).or_insert_with(|| {
                    images.sources.push(self.disk.unit(source));
                    images.sources.len() - 1
                });
                let alignment = self.linker.objects.alignment(self.linker.read[&object]);
                images
                    .alignments
                    .extend((alignment > USUAL_ALIGNMENT).then_some((number, alignment)));
                if own.insert(number) {
                    for symbol in self.linker.objects.defined_by(self.linker.read[&object]) {
                        let definers = images.definers.entry(symbol.to_owned()).or_default();
                        definers.extend((!definers.contains(&number)).then_some(number));
                    }
                }
            }
            let name = self.disk.path_from_build(path);
            let label =
                Some(without_version(&name).to_owned()).filter(|it| labels.insert(it.clone()));
            self.disk.watch(path);
            images.list.push(ImageFile {
                path: path.to_owned(),
                stamp: disk::stamp(path),
                label: label.unwrap_or(name),
                unit: self.disk.unit(path),
                is_program: self.step(step).makes_program(),
                libraries: targets
                    .iter()
                    .filter(|&&it| it != step)
                    .filter_map(|it| places.get(it))
                    .copied()
                    .collect(),
                outside_folders: BTreeSet::from_iter(
                    parts().flat_map(|parts| &parts.outside_folders),
                )
                .into_iter()
                .cloned()
                .collect(),
                sources: Vec::from_iter(own),
            });
        }
        images
    }

    /// `steps` are those of the images. With `has_hidden_settings`, a build file can change how a test is
    /// started, and nothing shows it.
    pub fn by_code(
        &self,
        images: &Images,
        steps: &[usize],
        has_hidden_settings: bool,
    ) -> Option<ByCode> {
        images.list.first()?;
        let rewriter = Rewriter::new(self, images, steps, has_hidden_settings);
        let mut edges = Vec::new();
        self.graph.edges.iter().for_each(|(from, to)| rewriter.rewrite(from, to, &mut edges));
        let mentions = self.mention_edges.iter().flat_map(|range| &self.graph.edges[range.clone()]);
        let of_objects = mentions.filter(|(from, _)| rewriter.objects.contains(from));
        edges.extend(of_objects.map(|(from, to)| ([NAMED, from].concat(), to.clone())));
        edges.extend(images.list.iter().map(|file| (file.unit.clone(), file.id(ANY_CODE))));
        // Nothing shows all that configuring does to these.
        let is_compared = |step: &usize| steps.binary_search(step).is_ok();
        for &step in self.needed.iter().filter(|step| !is_compared(step)) {
            if self.is_generator(step) || self.step(step).action == Action::Link {
                edges.push((self.disk.unit(self.step(step).output()), CONFIGURATION.into()));
            }
        }
        let mut widenings =
            self.widenings(|kind| !OF_PROGRAMS.contains(&kind) && kind != Widened::Flags);
        widenings.extend(images.list.iter().map(|file| {
            let label = &file.label;
            let message = format!(
                "some tests use {label} with no trace of its functions, so they run for a change to any code that it could reach"
            );
            (file.id(ANY_CODE), message)
        }));
        Some(ByCode { edges, widenings, stamp: Digest::of_value(&(VERSION, images)) })
    }
}

/// Says what becomes of each edge of the graph of files.
struct Rewriter<'g> {
    tests: FxHashSet<&'g str>,
    /// The images by their units in the graph of files.
    images: FxHashMap<&'g str, &'g ImageFile>,
    /// Those units, and the widenings through which they lead to objects.
    of_images: FxHashSet<String>,
    objects: FxHashSet<String>,
    /// What each `<target>` needs, other than its command.
    targets: FxHashMap<&'g str, Vec<&'g String>>,
    /// What a test depends on only because it might use it.
    blankets: Vec<&'static str>,
}

impl<'g> Rewriter<'g> {
    fn new(
        grapher: &'g Grapher<'_>,
        images: &'g Images,
        steps: &[usize],
        has_hidden_settings: bool,
    ) -> Self {
        let aspects = steps
            .iter()
            .flat_map(|&step| OF_PROGRAMS.map(|kind| grapher.aspect(kind.unit(), step)));
        let outputs = grapher.steps.list.iter().map(|step| step.output());
        let mut targets: FxHashMap<&str, Vec<&String>> = FxHashMap::default();
        for (from, to) in grapher.graph.edges.iter().filter(|(from, _)| from.starts_with(TARGET)) {
            targets.entry(from).or_default().extend((!to.starts_with("<command>")).then_some(to));
        }
        let blankets = [
            Widened::Flags,
            Widened::StartedPrograms,
            Widened::ScriptPrograms,
            Widened::GeneratedData,
        ];
        let mut blankets = Vec::from(blankets.map(Widened::unit));
        blankets.extend((!has_hidden_settings).then_some(CONFIGURATION));
        Self {
            tests: grapher.graph.tests.iter().map(String::as_str).collect(),
            images: images.list.iter().map(|file| (&*file.unit, file)).collect(),
            of_images: aspects.chain(images.list.iter().map(|file| file.unit.clone())).collect(),
            objects: outputs
                .filter(|path| is_object(path))
                .map(|path| grapher.disk.unit(path))
                .collect(),
            targets,
            blankets,
        }
    }

    fn rewrite(&self, from: &str, to: &str, edges: &mut Vec<(String, String)>) {
        let mut add = |from: &str, to: &str| edges.push((from.to_owned(), to.to_owned()));
        let image = self.images.get(to);
        if self.tests.contains(from)
            && (image.is_some() || self.blankets.contains(&testwake_model::ids::path_of(to)))
        {
            let stand_in = [UNTRACED, from].concat();
            add(from, &stand_in);
            add(&stand_in, to);
            image.into_iter().for_each(|file| add(from, &file.id(START_UP)));
        } else if !self.of_images.contains(from) {
            if !from.starts_with(START_UP) {
                add(from, to);
            }
        } else if self.objects.contains(to) {
            add(from, &[NAMED, to].concat());
        } else if let Some(needs) = self.targets.get(to) {
            needs.iter().for_each(|need| add(from, need));
        } else {
            add(from, to);
        }
    }
}
