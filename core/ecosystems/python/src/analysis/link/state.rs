//! Write edges. A reader never names its writer, so a binding depends on what may change it.

use rustc_hash::FxHashSet;

use super::program::{At, Program};
use super::references::{FileLinks, Links};
use super::units::{Key, Part, Units};
use super::{LinkedFile, Watch, WatchKind};
use crate::analysis::facts::{Body, Escape, Function, Keeps, Kind, Piece};

/// How many calls deep a statement's effects are followed. A trace follows them all the way, so
/// this bounds only what is foreseen of a statement that has never run.
const CALL_DEPTH: usize = 4;

/// What running a piece at import may change, through the functions that it calls too.
#[derive(Clone, Default)]
pub(super) struct Changes<'a> {
    pub bindings: Vec<Key<'a>>,
    pub escape: Escape,
    fills_arguments: bool,
}

pub(super) struct Reach<'a>(Vec<Vec<Changes<'a>>>);

pub(super) fn links_of<'a, 'l>(links: &'l [FileLinks<'a>], at: At) -> &'l Links<'a> {
    &links[at.file as usize].pieces[at.piece as usize]
}

impl<'a> Reach<'a> {
    pub fn new(program: &Program<'a>, links: &[FileLinks<'a>]) -> Self {
        let own = |(at, piece): (At, &'a Piece)| {
            let it = links_of(links, at);
            Changes {
                bindings: it.writes.iter().chain(&it.touches).copied().collect(),
                escape: it.escape,
                fills_arguments: matches!(&piece.kind, Kind::Body(body) if body.fills_arguments),
            }
        };
        let mut reach =
            Self(program.files().map(|file| program.pieces(file).map(own).collect()).collect());
        for _ in 0..CALL_DEPTH {
            let step =
                |file| program.pieces(file).map(|(at, _)| reach.through_calls(at, links)).collect();
            reach = Self(program.files().map(step).collect());
        }
        reach
    }

    pub fn of(&self, at: At) -> &Changes<'a> {
        &self.0[at.file as usize][at.piece as usize]
    }

    fn through_calls(&self, at: At, links: &[FileLinks<'a>]) -> Changes<'a> {
        let (mut changes, links) = (self.of(at).clone(), links_of(links, at));
        for callee in links.calls.iter().map(|&it| self.of(it)) {
            changes.bindings.extend(&callee.bindings);
            changes.escape.widen(callee.escape);
            changes.fills_arguments |= callee.fills_arguments;
        }
        let altered = links.passes.iter().filter(|(_, callee)| self.of(*callee).fills_arguments);
        changes.bindings.extend(altered.map(|(key, _)| key));
        changes.bindings.sort_unstable();
        changes.bindings.dedup();
        changes
    }
}

struct Writes<'a, 'p> {
    program: &'p Program<'a>,
    links: &'p [FileLinks<'a>],
    /// The bodies whose results something else caches.
    memoized: FxHashSet<At>,
    /// A binding, and what it depends on.
    edges: Vec<(Key<'a>, Key<'a>)>,
}

pub(super) fn add_writes<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    reach: &Reach<'a>,
    units: &mut Units<'a, '_>,
    files: &mut [LinkedFile],
) {
    let mut writes = Writes { program, links, memoized: FxHashSet::default(), edges: Vec::new() };
    let all = || program.files().flat_map(|file| program.pieces(file));
    all().for_each(|(at, _)| writes.find_memoized(at));
    let imported = program.imported_files();
    for (at, piece) in all() {
        let (own, file) = (links_of(links, at), &mut files[at.file as usize]);
        match &piece.kind {
            Kind::Body(body) => {
                let state = Key { part: Part::State, ..program.key(at) };
                let before = writes.edges.len();
                file.watches.extend(writes.function(at, body, state));
                if writes.edges.len() > before {
                    units.mix(state, piece.text);
                }
                file.escaping
                    .extend((own.escape == Escape::Anywhere).then(|| piece.symbol.clone()));
                let changed: Vec<_> =
                    own.writes.iter().chain(&own.touches).map(|&it| units.id(it)).collect();
                file.writers.extend((!changed.is_empty()).then(|| (piece.symbol.clone(), changed)));
            }
            Kind::Main | Kind::Reflected => {}
            // Whatever does load a script depends on its effects through `<module>`.
            Kind::Effect if !imported[at.file as usize] => {}
            _ => {
                writes.edges.extend(reach.of(at).bindings.iter().map(|&key| (key, program.key(at))))
            }
        }
    }
    let mut written: Vec<Key<'a>> = writes.edges.iter().map(|&(binding, _)| binding).collect();
    written.extend(all().flat_map(|(at, _)| &links_of(links, at).writes));
    written.sort_unstable();
    written.dedup();
    for binding in written.into_iter().filter(|it| it.part == Part::Plain) {
        units.keep_initial(binding);
        files[binding.file as usize].written.push(binding.symbol.to_owned());
    }
    for (binding, writer) in writes.edges.into_iter().filter(|(binding, writer)| binding != writer)
    {
        units.depend_and_mix(binding, writer);
    }
}

impl Program<'_> {
    /// Whether applying a function or class to a function caches its results.
    pub fn memoizes(&self, at: At) -> bool {
        let body = |at: At| matches!(&self.piece(at.body()).kind, Kind::Body(it) if it.memoizes);
        match self.piece(at).kind {
            Kind::Declaration(_) => body(at),
            Kind::Class(_) => {
                ["__get__", "__call__"].iter().flat_map(|it| self.members(at, it)).any(body)
            }
            _ => false,
        }
    }
}

impl<'a> Writes<'a, '_> {
    fn has_watched_wrapper(&self, decorator: At) -> bool {
        let is_function = matches!(self.program.piece(decorator).kind, Kind::Declaration(_));
        let watched = |it: &Function| it.wraps && it.keeps.is_some();
        is_function
            && matches!(&self.program.piece(decorator.body()).kind, Kind::Body(body) if body.functions.iter().any(watched))
    }

    /// Whether a method's cache is a descriptor, whose results are of use only with the same instance.
    fn is_per_instance(&self, body: At) -> bool {
        let program = self.program;
        let mut decorators = links_of(self.links, body.declaration()).decorators.iter();
        decorators.any(|&at| {
            program.lineages.contains_key(&at)
                && !program.members(at, "__get__").is_empty()
                && program.members(at, "__call__").is_empty()
        })
    }

    /// The tracer finds the caches that are not the project's own, such as `functools.cache`.
    fn find_memoized(&mut self, at: At) {
        let (program, own) = (self.program, links_of(self.links, at));
        let piece = program.piece(at);
        let decorated = own.decorators.iter().any(|&it| program.memoizes(it));
        let declarations = match &piece.kind {
            // The wrapper runs for each user of the method, so its own state serves, and the other
            // users of the class are spared.
            Kind::Declaration(it)
                if it.owner.is_some()
                    && own.decorators.iter().any(|&it| self.has_watched_wrapper(it)) =>
            {
                Vec::new()
            }
            Kind::Declaration(_) if decorated => vec![at],
            Kind::Class(_) if decorated => program.constructors(at),
            Kind::Value(_) => {
                let wrapped = own.calls.iter().any(|it| program.memoizes(it.declaration()));
                own.mentions.iter().copied().filter(|_| wrapped).collect()
            }
            _ => Vec::new(),
        };
        for body in declarations.into_iter().map(At::body) {
            self.memoized.insert(body);
            let state = Key { part: Part::State, ..program.key(body) };
            // A cached result reaches whoever holds the function, or an instance of its class.
            let holders = program.owners(body).chain([at]);
            self.edges.extend(holders.map(|holder| (program.key(holder), state)));
        }
    }

    /// Adds the edges to a function's state, and says how to watch it.
    fn function(&mut self, at: At, body: &Body, state: Key<'a>) -> Vec<Watch> {
        let (program, own) = (self.program, links_of(self.links, at));
        self.edges.extend(own.writes.iter().map(|&key| (key, state)));
        // What one test leaves for the next is a matter of order, and no cache.
        let temporary =
            matches!(&program.piece(at.declaration()).kind, Kind::Declaration(it) if it.temporary);
        if temporary || program.is_test(at.declaration()) && !self.memoized.contains(&at) {
            return Vec::new();
        }
        let checked = self.checks_before_writing(at);
        self.edges.extend(checked.iter().map(|&key| (key, state)));
        let keeps_globally = own.stores || own.writes.iter().any(|key| own.tests.contains(key));
        // As with the `get` and `set` of Django's cache.
        let keeps_outside = own.outside_fills.iter().any(|name| own.outside_tests.contains(name));
        self.edges.extend(keeps_outside.then_some((program.key(at), state)));
        let mut watches = Vec::new();
        for (number, function) in body.functions.iter().enumerate() {
            let shared = if function.wraps { WatchKind::Wrapper } else { WatchKind::Shared };
            let memoized = number == 0 && self.memoized.contains(&at);
            let (kind, holder) = match (&function.keeps, &body.receiver) {
                (_, Some(receiver)) if memoized && self.is_per_instance(at) => {
                    (WatchKind::Kept, &**receiver)
                }
                _ if memoized => (WatchKind::Memoized, ""),
                _ if function.writes_globals && (keeps_globally || keeps_outside) => (shared, ""),
                _ if own.lends_cache || function.branches && !checked.is_empty() => (shared, ""),
                (Some(Keeps::Privately), _) => (shared, ""),
                (Some(Keeps::Hidden(holder)), _) => (WatchKind::Kept, &**holder),
                (Some(Keeps::OnParameter(holder)), _) => (WatchKind::Lazy, &**holder),
                (None, _) => continue,
            };
            match function.keeps {
                Some(Keeps::Hidden(_)) => {
                    self.edges.extend(program.owners(at).map(|it| (program.key(it), state)))
                }
                // Applying a decorator reads nothing that its wrapper keeps; a trace sees who does.
                Some(_) if number > 0 && function.wraps => {}
                Some(_) if kind != WatchKind::Lazy => self.edges.push((program.key(at), state)),
                _ => {}
            }
            watches.push(Watch { line: function.line, kind, holder: holder.to_owned() });
        }
        watches
    }

    /// The bindings that a function tests, itself or through one callee, and fills through another.
    fn checks_before_writing(&self, at: At) -> Vec<Key<'a>> {
        let own = links_of(self.links, at);
        let branches = matches!(&self.program.piece(at).kind, Kind::Body(it) if it.functions.iter().any(|it| it.branches));
        let callees = || own.calls.iter().filter(|_| branches).map(|&it| links_of(self.links, it));
        let blind = |it: &'_ Links<'a>| -> Vec<Key<'a>> {
            it.writes.iter().filter(|key| !it.tests.contains(key)).copied().collect()
        };
        let tested = |key: &Key<'a>| {
            own.tests.contains(key)
                || callees().any(|it| it.tests.contains(key) && !it.writes.contains(key))
        };
        callees()
            .flat_map(blind)
            .chain(own.writes.iter().copied().filter(|_| branches))
            .filter(tested)
            .collect()
    }
}
