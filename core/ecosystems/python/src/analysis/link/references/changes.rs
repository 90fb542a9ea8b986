//! Finds the bindings that a piece's stores, mutations and calls may change.

use super::Linker;
use crate::analysis::facts::{Escape, Kind, Piece, Ref, Root, Shape, Usage, Value};
use crate::analysis::link::classes::may_keep_records;
use crate::analysis::link::program::At;
use crate::analysis::link::resolve::{Found, Target, Trail};
use crate::analysis::link::units::{Key, Part};
use crate::analysis::vocabulary;

impl<'a> Linker<'a, '_> {
    /// The bindings that hold what was found, unless it cannot change.
    pub(super) fn holders(&self, found: &[Found<'a>]) -> impl Iterator<Item = Key<'a>> {
        let program = self.program;
        found.iter().filter_map(|found| match found.target {
            Target::Piece(at) => match &program.piece(at).kind {
                Kind::Value(value) if value.shape == Shape::Immutable => None,
                Kind::Declaration(it) if it.owner.is_some() => None,
                _ => Some(program.key(at)),
            },
            _ => None,
        })
    }

    /// Who can tell that something was done to a target. A framework keeps what is done to its own
    /// objects and classes.
    pub(super) fn escape_through(&self, target: Target<'a>) -> Escape {
        let program = self.program;
        let escape = match target {
            Target::Outside(package) => vocabulary::escape_into(package),
            Target::Piece(at) if program.lineages.contains_key(&at) => program.lineages[&at].escape,
            Target::Piece(at) => {
                let Kind::Value(Value { maker: Some(maker), .. }) = &program.piece(at).kind else {
                    return Escape::Anywhere;
                };
                vocabulary::escape_into(maker)
            }
            Target::Module(_) => Escape::Anywhere,
        };
        if escape == Escape::Frameworks { escape } else { Escape::Anywhere }
    }

    /// The module-level bindings that assigning to a reference would replace.
    pub(super) fn rebound(&self, it: &'a Ref) -> Vec<Key<'a>> {
        let program = self.program;
        let (prefix, name) = it.path.rsplit_once('.').unwrap_or(("", &it.path));
        let files = if it.root == Root::Global && prefix.is_empty() {
            vec![self.at.file]
        } else {
            let found = program.resolve(self.at.file, it.root, prefix, &mut Trail::default());
            let modules = found.into_iter().filter_map(|found| match found.target {
                Target::Module(module) => Some(&program.modules.get(module).files),
                _ => None,
            });
            modules.flatten().copied().collect()
        };
        let key = |file| {
            program.named(file, name).next().map_or(Key::plain(file, name), |it| program.key(it))
        };
        files.into_iter().map(key).collect()
    }

    pub(super) fn write(&mut self, it: &'a Ref, found: &[Found<'a>], mut trail: Trail<'a>) {
        let program = self.program;
        let mut targets = if it.usage == Usage::Store { self.rebound(it) } else { Vec::new() };
        if it.usage == Usage::MutateResult {
            for found in found {
                targets.extend(self.returned_by(found));
                // As with `decimal.getcontext().prec = 4`.
                if let Target::Outside(package) = found.target
                    && !vocabulary::is_self_contained(package)
                {
                    self.links.escape.widen(vocabulary::escape_into(package));
                }
            }
        } else if targets.is_empty() {
            targets.extend(self.holders(found));
            let stores = it.usage != Usage::Mutate;
            for found in found {
                let escapes = match found.target {
                    Target::Outside(_) => stores || found.within && self.at_import(),
                    Target::Module(_) => stores,
                    // An object of unknown kind may be a handle on something global, as a logger is.
                    Target::Piece(at) => {
                        matches!(program.piece(self.at).kind, Kind::Write)
                            && matches!(&program.piece(at).kind, Kind::Value(it) if matches!(it.shape, Shape::Unknown | Shape::Logger))
                    }
                };
                if escapes {
                    self.links.escape.widen(self.escape_through(found.target));
                }
            }
        }
        trail
            .keys
            .iter_mut()
            .filter(|key| targets.contains(key))
            .for_each(|key| *key = key.initial());
        self.keep(trail);
        self.links.stores |= !targets.is_empty() && it.usage != Usage::Mutate;
        self.links.writes.extend(targets);
    }

    /// The bindings that hold what a function hands out.
    pub(super) fn returned_by(&self, found: &Found<'a>) -> Vec<Key<'a>> {
        let program = self.program;
        let Target::Piece(at) = found.target else { return Vec::new() };
        let Kind::Declaration(declaration) = &program.piece(at).kind else { return Vec::new() };
        let decorators = program.piece(at).refs.iter().filter(|it| it.usage == Usage::Decorate);
        let mut decorators = decorators
            .flat_map(|it| program.resolve(at.file, it.root, &it.path, &mut Trail::default()));
        let may_cache = |decorator: Found<'a>| match decorator.target {
            Target::Outside(package) => !vocabulary::is_self_contained(package),
            Target::Piece(at) => program.memoizes(at),
            Target::Module(_) => false,
        };
        // A cache hands out one result every time.
        let is_cached = declaration.decorated && decorators.any(may_cache);
        let mut keys = Vec::from_iter(is_cached.then(|| program.key(at)));
        for it in program.piece(at.body()).refs.iter().filter(|it| it.usage == Usage::Return) {
            let mut found = program.resolve(at.file, it.root, &it.path, &mut Trail::default());
            let is_value = |at| matches!(program.piece(at).kind, Kind::Value(_));
            found.retain(|it| matches!(it.target, Target::Piece(at) if it.within || is_value(at)));
            keys.extend(self.holders(&found));
            // `None` until first use, and then an object.
            let assigned = found.iter().filter_map(|it| match it.target {
                Target::Piece(at) if program.piece(at).refs.is_empty() => Some(program.key(at)),
                _ => None,
            });
            keys.extend(assigned);
            keys.extend(
                program.owners(at).filter(|_| it.root == Root::Class).map(|it| program.key(it)),
            );
        }
        keys
    }

    pub(super) fn touch(&mut self, it: &'a Ref, found: &[Found<'a>]) {
        let program = self.program;
        let dropped = it.usage == Usage::Touch;
        let name = it.path.rsplit('.').next().unwrap_or_default();
        let decorates =
            matches!(program.piece(self.at).kind, Kind::Declaration(_) | Kind::Class(_));
        if dropped && matches!(program.piece(self.at).kind, Kind::Effect) {
            let is_framework =
                |one: &Found<'a>| self.escape_through(one.target) == Escape::Frameworks;
            self.links.calls_framework = !found.is_empty() && found.iter().all(is_framework);
        }
        // Only a method of the value itself is known, as in `TABLE.get` and `settings.TABLE.get`.
        let receiver = it.path.rsplit('.').nth(1);
        let only_reads = |at: At| match program.piece(at) {
            Piece { kind: Kind::Value(value), symbol, .. } if receiver == Some(symbol) => {
                vocabulary::only_reads(value.shape, name)
            }
            _ => false,
        };
        for one in found {
            match one.target {
                Target::Outside(package) => {
                    let is_harmless = vocabulary::leaves_nothing(package, name)
                        || vocabulary::is_self_contained(package);
                    if dropped && !is_harmless {
                        self.links.escape.widen(vocabulary::escape_into(package));
                    }
                }
                Target::Piece(at) if only_reads(at) => {}
                // `Class.make()` for its value is a constructor by another name.
                Target::Piece(at)
                    if one.within
                        && !dropped
                        && !decorates
                        && matches!(program.piece(at).kind, Kind::Class(_)) => {}
                Target::Piece(_) if one.within => {
                    self.links.touches.extend(self.holders(&[*one]).collect::<Vec<_>>());
                }
                Target::Piece(_) if dropped && vocabulary::mutates(name) => {
                    let mut trail = Trail::default();
                    program.resolve(self.at.file, it.root, &it.path, &mut trail);
                    self.keep(trail);
                    self.reach(*one, Usage::Call, it.root);
                }
                _ => {}
            }
        }
    }

    pub(super) fn pass(&mut self, path: &'a str) {
        let program = self.program;
        let (argument, callee) = path.split_once(' ').unwrap_or((path, ""));
        let resolve =
            |path| program.resolve(self.at.file, Root::Global, path, &mut Trail::default());
        let mut objects = resolve(argument);
        objects.retain(|it| matches!(it.target, Target::Piece(at) if matches!(program.piece(at).kind, Kind::Value(_))));
        let keys: Vec<_> = self.holders(&objects).collect();
        if keys.is_empty() || program.is_test(self.at) {
            return;
        }
        if !self.at_import() {
            let keeps = |found: &Found<'a>| match found.target {
                Target::Piece(at) if matches!(program.piece(at).kind, Kind::Declaration(_)) => {
                    matches!(&program.piece(at.body()).kind, Kind::Body(it) if it.caches_in_argument)
                }
                _ => false,
            };
            if resolve(callee).iter().any(keeps) {
                self.links.lends_cache = true;
                self.links.writes.extend(keys);
            }
            return;
        }
        let mut changes = callee.is_empty() || callee.ends_with("partial");
        for found in if changes { Vec::new() } else { resolve(callee) } {
            let declarations = match found.target {
                Target::Outside(package) => {
                    changes |= may_keep_records(package);
                    continue;
                }
                Target::Piece(at) if !found.within => match program.piece(at).kind {
                    Kind::Declaration(_) => vec![at],
                    Kind::Class(_) => program.constructors(at),
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            let pairs = declarations.iter().flat_map(|it| keys.iter().map(|&key| (key, it.body())));
            self.links.passes.extend(pairs);
        }
        self.links.touches.extend(keys.into_iter().filter(|_| changes));
    }

    /// A reference through `self` or `cls`, which matters where it means the class's own state.
    pub(super) fn own_reference(&mut self, it: &'a Ref) {
        let program = self.program;
        for class in program.owners(self.at) {
            let holds = |at: &&At| matches!(&program.piece(**at).kind, Kind::Class(class) if class.containers.contains(&it.path));
            let holder = program.lineages[&class].ancestors.iter().find(holds).copied();
            let Some(key) =
                holder.or((it.root == Root::Class).then_some(class)).map(|it| program.key(it))
            else {
                continue;
            };
            match it.usage {
                Usage::Subclasses => self.links.edges.push(Key { part: Part::Subclasses, ..key }),
                Usage::Test => self.links.tests.push(key),
                Usage::MutateResult => {
                    let methods = program.members(class, &it.path).into_iter();
                    let found =
                        methods.map(|at| Found { target: Target::Piece(at), within: false });
                    self.links
                        .writes
                        .extend(found.flat_map(|it| self.returned_by(&it)).collect::<Vec<_>>());
                }
                usage if usage.writes() => {
                    self.links.stores |= usage != Usage::Mutate;
                    self.links.writes.push(key);
                }
                _ => {}
            }
        }
    }
}
