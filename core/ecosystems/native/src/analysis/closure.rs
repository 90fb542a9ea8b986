//! The objects that can affect a program: those that its entry points reach through relocations.
//!
//! This is a superset of what any linker does. Where the order of a link would decide between two
//! definitions, both count.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Binding, Definition, ObjectId, Objects, Symbol};

pub(super) const LOADS_CODE: [&str; 10] = [
    "dlopen",
    "dlmopen",
    "dlsym",
    "dlvsym",
    "g_module_open",
    "g_module_open_full",
    "lt_dlopen",
    "lt_dlopenext",
    "uv_dlopen",
    "SDL_LoadObject",
];

pub(super) const STARTS_PROGRAMS: [&str; 17] = [
    "system",
    "popen",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
    "posix_spawn",
    "posix_spawnp",
    "g_spawn_sync",
    "g_spawn_async",
    "g_spawn_command_line_sync",
    "g_subprocess_new",
    "uv_spawn",
];

/// Whether the C or C++ runtime may call a program's own symbol of this name.
pub(super) fn is_hook(name: &str) -> bool {
    const NAMES: [&str; 11] = [
        "main",
        "_start",
        "_init",
        "_fini",
        "malloc",
        "calloc",
        "realloc",
        "free",
        "memalign",
        "posix_memalign",
        "aligned_alloc",
    ];
    NAMES.contains(&name)
        || ["__", "_Znw", "_Zna", "_Zdl", "_Zda"].iter().any(|prefix| name.starts_with(prefix))
}

/// Why a program depends on an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Used,
    Constructor,
    WholeArchive,
    Weak,
    LoadsCode,
    Lto,
    Unreadable,
}

/// What a program and its shared libraries are linked from.
#[derive(Default)]
pub struct Link {
    pub own: Vec<ObjectId>,
    pub shared: Vec<ObjectId>,
    pub whole: Vec<ObjectId>,
    /// The members of the program's archives, which are linked on demand.
    pub members: Vec<ObjectId>,
    /// The same for its shared libraries, where the program's own symbols satisfy no demand.
    pub shared_members: Vec<ObjectId>,
    /// The symbols that flags and ready-made libraries ask for.
    pub wanted: Vec<Symbol>,
    /// Whether some part of the link is not understood.
    pub opaque: bool,
}

pub struct Closure {
    pub objects: BTreeMap<ObjectId, Reason>,
    pub loads_code: bool,
    /// The objects that start other programs.
    pub starters: Vec<ObjectId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Own,
    Linked,
    Member,
    SharedMember,
}

struct Walk<'a> {
    all: &'a Objects,
    roles: FxHashMap<ObjectId, Role>,
    linked: FxHashSet<ObjectId>,
    live: FxHashSet<(ObjectId, usize)>,
    /// Each symbol that was followed, with the copy that its user holds.
    followed: FxHashSet<(Symbol, Option<u64>)>,
    pending: Vec<(ObjectId, usize)>,
    reached: BTreeMap<ObjectId, Reason>,
    met_weak: bool,
}

impl Link {
    /// Every object that the linker could choose.
    pub fn candidates(&self) -> impl Iterator<Item = ObjectId> {
        let lists = [&self.own, &self.shared, &self.whole, &self.members, &self.shared_members];
        lists.into_iter().flatten().copied()
    }
}

impl Objects {
    pub fn closure(&self, link: &Link) -> Closure {
        let mut walk = Walk::new(self, link);
        let linked: Vec<ObjectId> =
            link.candidates().filter(|id| walk.linked.contains(id)).collect();
        let object = |id: ObjectId| &self.objects[id.0];
        let sections = |id: &ObjectId| {
            let id = *id;
            (0..object(id).sections.len()).map(move |section| (id, section))
        };
        let is_active = |&(id, section): &(ObjectId, usize)| object(id).sections[section].active;

        let defined = || linked.iter().flat_map(|&id| &object(id).defines);
        let hooks = defined().filter(|(symbol, binding, ..)| {
            !matches!(binding, Binding::Inline(_)) && is_hook(self.name(*symbol))
        });
        for symbol in hooks.map(|(symbol, ..)| *symbol).chain(link.wanted.iter().copied()) {
            walk.follow(symbol, None);
        }
        walk.spread([], Reason::Used);
        walk.spread(linked.iter().flat_map(sections).filter(is_active), Reason::Constructor);
        walk.spread(link.whole.iter().flat_map(sections), Reason::WholeArchive);
        let has_main = defined().any(|(symbol, ..)| self.name(*symbol) == "main");
        let kept = link.own.iter().filter(|&&id| !has_main || object(id).undivided);
        walk.spread(kept.flat_map(sections), Reason::Used);
        // Even code that never runs decides whether a member, and its constructor, is linked.
        if link
            .members
            .iter()
            .chain(&link.shared_members)
            .flat_map(sections)
            .any(|section| is_active(&section))
        {
            walk.include(linked.iter().copied(), Reason::Constructor);
        }

        let opaque = link.candidates().find_map(|id| object(id).opaque);
        let uncertainty = opaque
            .or(link.opaque.then_some(Reason::Unreadable))
            .or(walk.met_weak.then_some(Reason::Weak));
        let callers = |names: &[&str]| -> Vec<ObjectId> {
            let is_call = |symbol: &Symbol| {
                names.contains(&self.name(*symbol))
                    && (uncertainty.is_some() || walk.followed.contains(&(*symbol, None)))
            };
            let counts = |id: &ObjectId| uncertainty.is_some() || walk.reached.contains_key(id);
            link.candidates()
                .filter(counts)
                .filter(|&id| object(id).needs.iter().any(is_call))
                .collect()
        };
        let (loads_code, starters) = (!callers(&LOADS_CODE).is_empty(), callers(&STARTS_PROGRAMS));
        if let Some(reason) = uncertainty.or(loads_code.then_some(Reason::LoadsCode)) {
            walk.include(link.candidates(), reason);
        }
        Closure { objects: walk.reached, loads_code, starters }
    }
}

impl<'a> Walk<'a> {
    fn new(all: &'a Objects, link: &Link) -> Self {
        // An object may be in several lists, and the last one counts.
        let lists = [
            (&link.members, Role::Member),
            (&link.shared_members, Role::SharedMember),
            (&link.shared, Role::Linked),
            (&link.whole, Role::Linked),
            (&link.own, Role::Own),
        ];
        let roles = lists.into_iter().flat_map(|(ids, role)| ids.iter().map(move |&id| (id, role)));
        let mut walk = Self {
            all,
            roles: roles.collect(),
            linked: link.own.iter().chain(&link.shared).chain(&link.whole).copied().collect(),
            live: FxHashSet::default(),
            followed: FxHashSet::default(),
            pending: Vec::new(),
            reached: BTreeMap::new(),
            met_weak: false,
        };
        walk.link_members(link);
        walk
    }

    fn candidates(&self, symbol: Symbol) -> Vec<(Definition, Role)> {
        let definitions = self.all.definitions(symbol).iter();
        definitions
            .filter_map(|definition| Some((*definition, *self.roles.get(&definition.object)?)))
            .collect()
    }

    fn link_members(&mut self, link: &Link) {
        let all = self.all;
        let needs = |id: ObjectId| all.objects[id.0].needs.iter().copied();
        let mut demanded: Vec<Symbol> = self.linked.iter().flat_map(|&id| needs(id)).collect();
        demanded.extend(&link.wanted);
        // The runtime asks for these.
        let members = link.members.iter().chain(&link.shared_members);
        let offered = members.flat_map(|id| &all.objects[id.0].defines).map(|(symbol, ..)| *symbol);
        demanded.extend(offered.filter(|&symbol| ["main", "_start"].contains(&all.name(symbol))));
        let mut seen = FxHashSet::default();
        while let Some(symbol) = demanded.pop() {
            if !seen.insert(symbol) {
                continue;
            }
            let candidates = self.candidates(symbol);
            let is_met = candidates.iter().any(|(_, role)| *role == Role::Own);
            for (definition, role) in candidates {
                if !(is_met && role == Role::Member) && self.linked.insert(definition.object) {
                    demanded.extend(needs(definition.object));
                }
            }
        }
    }

    /// Queues the definitions that a use of `symbol` in `user` may be bound to.
    fn follow(&mut self, symbol: Symbol, user: Option<ObjectId>) {
        let definitions = self.all.definitions(symbol);
        // Definitions are in the order of their objects.
        let own = user.and_then(|id| {
            definitions.binary_search_by_key(&id, |definition| definition.object).ok()
        });
        let copy = own.map(|at| definitions[at]).and_then(|definition| match definition.binding {
            Binding::Inline(hash) => {
                self.pending.push((definition.object, definition.section));
                Some(hash)
            }
            _ => None,
        });
        if user.is_some_and(|id| self.all.objects[id.0].optional.contains(&symbol)) {
            // The standard library's headers have optional symbols of their own.
            let name = self.all.name(symbol);
            let is_standard = name.starts_with('_') || name.starts_with("pthread_");
            self.met_weak |= !is_standard || !self.candidates(symbol).is_empty();
        }
        if !self.followed.insert((symbol, copy)) {
            return;
        }
        let candidates = self.candidates(symbol);
        if candidates.iter().any(|(definition, _)| definition.binding == Binding::Weak) {
            self.met_weak = true;
            return;
        }
        let differs = |definition: &Definition| {
            copy.is_none_or(|hash| definition.binding != Binding::Inline(hash))
        };
        let bound = candidates
            .iter()
            .map(|(definition, _)| *definition)
            .filter(|definition| self.linked.contains(&definition.object));
        self.pending.extend(
            bound.filter(differs).map(|definition| (definition.object, definition.section)),
        );
    }

    fn spread(&mut self, roots: impl IntoIterator<Item = (ObjectId, usize)>, reason: Reason) {
        self.pending.extend(roots);
        while let Some((id, index)) = self.pending.pop() {
            if self.live.insert((id, index)) {
                self.reached.entry(id).or_insert(reason);
                let section = &self.all.objects[id.0].sections[index];
                self.pending.extend(section.sections.iter().map(|&next| (id, next)));
                section.symbols.iter().for_each(|&symbol| self.follow(symbol, Some(id)));
            }
        }
    }

    fn include(&mut self, objects: impl Iterator<Item = ObjectId>, reason: Reason) {
        for id in objects {
            self.reached.entry(id).or_insert(reason);
        }
    }
}
