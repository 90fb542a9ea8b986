//! Says which of the build's code each process ran, from the tracer's files and the watcher's events.
//!
//! The watcher shows that a process started or loaded an image, and the tracer which functions it
//! entered there. Wherever the tracer has nothing to show for an image, all of its code counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use rustc_hash::FxHashMap;
use testwake_binary::{Entries, Image, Tracer};
use testwake_ecosystem::watching::watch::{Action, Exec, ProcessId, Report};
use testwake_model::{Observation, Result, Sense};
use testwake_project::Project;
use testwake_project::tree::Stamp;

use crate::code::{CASES, EXPORTS, Images, Namer, START_UP};

pub(crate) struct CodeTracer {
    files: Images,
    images: Vec<Image>,
    /// The images that the tracer knows, in its order.
    planned: Vec<usize>,
    tracer: Option<Tracer>,
}

/// What one process did with one image.
#[derive(Default)]
struct Use<'r> {
    started: Vec<&'r Exec>,
    /// Also as a script's interpreter, which `started` lacks.
    is_executed: bool,
    is_opened: bool,
    /// One for each time that it was traced.
    traces: Vec<Entries>,
}

/// What some processes did with the images.
#[derive(Clone, Default)]
pub(crate) struct Code {
    /// By image: the indexes of its patched functions that were entered.
    entered: BTreeMap<usize, BTreeSet<usize>>,
    /// Images, each with the prefix of a unit that stands for an aspect of it.
    aspects: BTreeSet<(usize, &'static str)>,
    /// The images all of whose code counts, those whose very bytes do, and those that were only looked at.
    whole: BTreeSet<usize>,
    read: BTreeSet<usize>,
    looked_at: BTreeSet<usize>,
}

impl Code {
    pub fn absorb(&mut self, other: &Self) {
        for (&image, functions) in &other.entered {
            self.entered.entry(image).or_default().extend(functions);
        }
        self.aspects.extend(&other.aspects);
        self.whole.extend(&other.whole);
        self.read.extend(&other.read);
        self.looked_at.extend(&other.looked_at);
    }
}

impl CodeTracer {
    /// Has `command` and its descendants trace their functions, if they can.
    pub fn start(project: &Project, files: Images, command: &mut Command) -> Result<Self> {
        let images = files.load(project)?;
        let patches = |index: usize| {
            Some((index, (&*files.list[index].path, images[index].patches.as_ref()?)))
        };
        let (planned, list): (Vec<usize>, Vec<_>) = (0..images.len()).filter_map(patches).unzip();
        let tracer = Tracer::new(&list).ok().flatten();
        command.envs(tracer.iter().map(Tracer::variable));
        Ok(Self { files, images, planned, tracer })
    }

    /// The place of each image, by its path.
    pub fn places(&self) -> FxHashMap<&Path, usize> {
        self.files.list.iter().map(|file| &*file.path).zip(0..).collect()
    }

    /// What each process did with the images. It takes the tracer's own events out of the report.
    pub fn read(&self, report: &mut Report) -> BTreeMap<ProcessId, Code> {
        let mut uses: BTreeMap<ProcessId, BTreeMap<usize, Use<'_>>> = BTreeMap::new();
        let (places, Report { events, processes, .. }) = (self.places(), report);
        for (&id, process) in processes.iter() {
            for (exec, &image) in
                process.execs.iter().filter_map(|it| Some((it, places.get(&*it.program)?)))
            {
                let own = uses.entry(id).or_default().entry(image).or_default();
                own.started.push(exec);
                own.is_executed = true;
            }
        }
        events.retain(|event| {
            let (Action::Read(path)
            | Action::Created(path)
            | Action::Executed(path)
            | Action::LookedFor { path, .. }) = &event.action
            else {
                return true;
            };
            let tracer = self.tracer.as_ref().filter(|tracer| path.starts_with(tracer.folder()));
            if let Some(&image) = places.get(&**path) {
                let own = uses.entry(event.process).or_default().entry(image).or_default();
                own.is_opened |= matches!(event.action, Action::Read(_));
                own.is_executed |= matches!(event.action, Action::Executed(_));
            } else if let (Some(tracer), Action::Created(_)) = (tracer, &event.action) {
                let entries = tracer.entries(path);
                if let Some((&image, entries)) =
                    entries.and_then(|it| Some((self.planned.get(it.image)?, it)))
                {
                    uses.entry(event.process)
                        .or_default()
                        .entry(image)
                        .or_default()
                        .traces
                        .push(entries);
                }
            }
            tracer.is_none()
        });
        let is_valgrind =
            |exec: &Exec| exec.program.file_stem().is_some_and(|name| name == "valgrind");
        let judge = |(id, uses): (&ProcessId, _)| {
            let execs = processes.get(id).into_iter().flat_map(|process| &process.execs);
            (*id, self.judge(uses, execs.into_iter().any(is_valgrind)))
        };
        uses.iter().map(judge).collect()
    }

    /// Valgrind reads a program in order to run it.
    fn judge(&self, uses: &BTreeMap<usize, Use<'_>>, is_under_valgrind: bool) -> Code {
        let (mut code, files) = (Code::default(), &self.files.list);
        let is_run = |(&image, it): (&usize, &Use<'_>)| {
            (it.is_executed || it.is_opened && files[image].is_program).then_some(image)
        };
        let programs = Vec::from_iter(uses.iter().filter_map(is_run));
        let linked = BTreeSet::from_iter(programs.iter().flat_map(|&it| &files[it].libraries));
        // The linker leaves out a library that is not needed. One with no function to patch has all its
        // edges already.
        let is_traced = |image: usize, times: usize| {
            uses.get(&image).is_none_or(|it| it.traces.len() >= times)
                || self.images[image].patches.is_none() && !files[image].is_program
        };
        // A library that `dlmopen` loads does not see the tracer, though another copy of it may.
        let loads_copies =
            uses.keys().any(|&it| self.images[it].imports.iter().any(|name| name == "dlmopen"));
        for (&image, it) in uses {
            let (file, entered) =
                (&files[image], it.traces.iter().flat_map(|trace| &trace.functions));
            if !it.traces.is_empty() {
                code.entered.entry(image).or_default().extend(entered);
            }
            let times = it.started.len().max(1);
            let is_whole = is_traced(image, times)
                && !it.traces.is_empty()
                && file.libraries.iter().all(|&library| is_traced(library, times));
            if it.is_opened
                && !is_under_valgrind
                && (file.is_program || programs.is_empty() && it.traces.is_empty())
            {
                // It may be after the lines in the debug information, as a test of backtraces is.
                code.read.extend(file.libraries.iter().filter(|_| it.is_executed).chain([&image]));
            }
            if loads_copies && it.is_opened {
                code.whole.insert(image);
            } else if linked.contains(&image) {
                code.aspects.extend(self.images[image].framework.map(|_| (image, CASES)));
            } else if is_whole && (!it.is_opened || !file.is_program) {
                code.aspects.insert((image, START_UP));
                code.aspects.extend((!file.is_program).then_some((image, EXPORTS)));
                code.aspects.extend((!self.picks_one_case(image, it)).then_some((image, CASES)));
            } else if it.is_opened || it.is_executed {
                code.whole.insert(image);
            } else {
                code.looked_at.insert(image);
            }
        }
        code
    }

    /// Whether each start of a program ran one case that its own file registers.
    fn picks_one_case(&self, image: usize, it: &Use<'_>) -> bool {
        let Image { units, patches: Some(patches), framework: Some(framework), .. } =
            &self.images[image]
        else {
            return false;
        };
        let picks = |exec: &&Exec| {
            let arguments =
                exec.arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
            framework.picks_one_case(&Vec::from_iter(arguments))
        };
        let is_of_case = |function: &usize| {
            patches.units.get(*function).is_some_and(|&unit| units[unit as usize].is_of_case)
        };
        !it.started.is_empty()
            && it.started.iter().all(picks)
            && it.traces.iter().all(|trace| trace.functions.iter().any(is_of_case))
    }

    /// Gives a function that turns what processes did into observations.
    pub fn observer(&self) -> impl FnMut(&Code) -> Vec<Observation> {
        let (files, mut ids) = (&self.files.list, FxHashMap::<usize, Vec<String>>::default());
        let stamp = |path: &Path| path.metadata().ok().as_ref().map(Stamp::of);
        let is_rebuilt = Vec::from_iter(files.iter().map(|file| stamp(&file.path) != file.stamp));
        move |code| {
            let mut units =
                Vec::from_iter(code.aspects.iter().map(|&(image, prefix)| files[image].id(prefix)));
            for (&image, functions) in &code.entered {
                let ids = ids.entry(image).or_insert_with(|| {
                    let (namer, Image { units, patches, .. }) =
                        (Namer::new(&self.files, image, &self.images[image]), &self.images[image]);
                    patches
                        .iter()
                        .flat_map(|it| &it.units)
                        .map(|&unit| namer.id(&units[unit as usize]))
                        .collect()
                });
                units.extend(functions.iter().filter_map(|&function| ids.get(function)).cloned());
            }
            // A shell looks at a program before it starts it.
            let only_looked_at =
                code.looked_at.iter().filter(|image| !code.entered.contains_key(image));
            let whole = BTreeSet::from_iter(code.whole.iter().chain(only_looked_at));
            units.extend(whole.iter().map(|&&image| files[image].unit.clone()));
            let bytes = code
                .read
                .iter()
                .map(|&image| Observation::Read(files[image].path.to_string_lossy().into_owned()));
            let mut used = whole
                .into_iter()
                .chain(code.entered.keys())
                .flat_map(|image| files[*image].libraries.iter().chain([image]));
            // Nobody knows the code of one that was linked again during the run.
            let escaped =
                used.any(|&image| is_rebuilt[image]).then_some(Observation::Escaped(Sense::Code));
            units.into_iter().map(Observation::Ran).chain(bytes).chain(escaped).collect()
        }
    }
}
