//! Finds the constructors that do nothing but register the test cases of their own source.
//!
//! Every case of a program runs every constructor, so a new case would select them all. But a
//! constructor can matter to the cases of other files only through what it shares with them. One that
//! shares nothing but the framework's list of cases is set apart, and only its own file depends on it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::{Framework, Image, Kind, Reference, Target};
use crate::names;

const REGISTERS: [(&str, Framework); 3] = [
    ("testing::internal::MakeAndRegisterTestInfo", Framework::GoogleTest),
    ("Catch::AutoReg::AutoReg", Framework::Catch),
    ("doctest::detail::regTest", Framework::Doctest),
];

/// Functions and data that carry nothing from one file's constructor to another file's cases.
#[rustfmt::skip]
const HARMLESS: [&str; 31] = [
    "testing::internal::GetTestTypeId", "testing::internal::GetTypeId",
    "Catch::makeTestInvoker", "Catch::AutoReg::~AutoReg",
    "doctest::detail::setTestSuite", "doctest_detail_test_suite_ns::getCurrentTestSuite",
    "operator new", "operator delete", "memcpy", "memmove", "memset", "strlen",
    "__cxa_atexit", "__dso_handle", "__stack_chk_fail", "__gxx_personality_v0", "_Unwind_Resume",
    "__cxa_begin_catch", "__cxa_end_catch", "__cxa_rethrow", "std::terminate", "std::nothrow",
    "std::__throw_logic_error", "std::__throw_length_error", "std::__throw_bad_alloc",
    "std::__throw_bad_array_new_length", "std::ios_base::Init::Init", "std::ios_base::Init::~Init",
    "{vtable(__cxxabiv1::__class_type_info)}", "{vtable(__cxxabiv1::__si_class_type_info)}",
    "__cxa_pure_virtual",
];

/// Classes all of whose members are harmless.
#[rustfmt::skip]
const HARMLESS_CLASSES: [&str; 9] = [
    "testing::internal::SuiteApiResolver", "Catch::StringRef", "doctest::String",
    "doctest::detail::TestCase", "doctest::detail::TestSuite", "std::allocator",
    "std::__cxx11::basic_string", "std::__cxx11::basic_string::_Alloc_hider", "std::__1::basic_string",
];

/// GoogleTest runs this for every case at exit, whichever case was asked for.
const FACTORY_DESTRUCTOR: &str = "testing::internal::TestFactoryImpl::~TestFactoryImpl";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Registers(Framework),
    Harmless,
    Other,
}

fn meaning(name: &str) -> Meaning {
    let plain = names::qualified(name);
    let class = plain.rsplit_once("::").map_or("", |(class, _)| class);
    if let Some((_, framework)) = REGISTERS.iter().find(|(name, _)| *name == plain) {
        Meaning::Registers(*framework)
    } else if HARMLESS.contains(&&*plain)
        || HARMLESS.contains(&name)
        || HARMLESS_CLASSES.contains(&class)
    {
        Meaning::Harmless
    } else {
        Meaning::Other
    }
}

/// Which constructor alone leads to a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Nobody,
    Constructor(usize),
    Shared,
}

fn owners(image: &Image, constructors: &[usize]) -> Vec<Owner> {
    let mut owners = vec![Owner::Nobody; image.units.len()];
    let exported = image.exports.iter().filter_map(|export| export.unit.map(|unit| unit as usize));
    let mut pending =
        Vec::from_iter(constructors.iter().map(|&unit| (unit, Owner::Constructor(unit))));
    pending.extend(exported.chain([Image::START_UP]).map(|unit| (unit, Owner::Shared)));
    while let Some((unit, owner)) = pending.pop() {
        let joined = if owners[unit] == Owner::Nobody || owners[unit] == owner {
            owner
        } else {
            Owner::Shared
        };
        if std::mem::replace(&mut owners[unit], joined) != joined {
            let certain = image.units[unit].references.iter().filter(|it| it.kind != Kind::Nearby);
            pending.extend(certain.filter_map(|reference| match reference.target {
                Target::Unit(next) => Some((next as usize, joined)),
                Target::Import(_) => None,
            }));
        }
    }
    owners
}

struct Judge<'i> {
    image: &'i Image,
    owners: Vec<Owner>,
    acts_unseen: &'i [bool],
    is_writable: &'i dyn Fn(usize) -> bool,
    meanings: FxHashMap<(bool, u32), Meaning>,
}

impl Judge<'_> {
    fn meaning(&mut self, target: Target) -> Meaning {
        let image = self.image;
        *match target {
            Target::Unit(unit) => self
                .meanings
                .entry((true, unit))
                .or_insert_with(|| meaning(&image.units[unit as usize].name)),
            Target::Import(import) => (self.meanings.entry((false, import)))
                .or_insert_with(|| meaning(&names::readable(&image.imports[import as usize]))),
        }
    }

    /// The framework that a constructor gives cases to, if it touches nothing else that other files see.
    fn only_registers(&mut self, constructor: usize) -> Option<Framework> {
        let (mut seen, mut pending, mut registers) =
            (FxHashSet::default(), vec![constructor], None);
        while let Some(unit) = pending.pop() {
            let is_own = self.owners[unit] == Owner::Constructor(constructor);
            if self.acts_unseen[unit] || (self.is_writable)(unit) && !is_own {
                return None;
            }
            let references = &self.image.units[unit].references;
            for &Reference { target, kind } in
                references.iter().filter(|it| it.kind != Kind::Nearby)
            {
                match (self.meaning(target), target) {
                    (Meaning::Registers(framework), _) => registers = Some(framework),
                    (Meaning::Harmless, _) => {}
                    (Meaning::Other, Target::Unit(next)) => {
                        let is_used =
                            kind == Kind::Call || !self.image.units[next as usize].is_function;
                        pending.extend((is_used && seen.insert(next)).then_some(next as usize));
                    }
                    // A constant may point to a library's function or type without using it.
                    (Meaning::Other, Target::Import(_)) if !self.image.units[unit].is_function => {}
                    (Meaning::Other, Target::Import(_)) => return None,
                }
            }
        }
        registers
    }
}

/// Returns those of the `constructors` that only register cases, and makes what each owns depend on it.
/// `is_wanted` says which units are to be traced.
pub(crate) fn set_apart(
    image: &mut Image,
    constructors: &[usize],
    acts_unseen: &[bool],
    is_writable: &dyn Fn(usize) -> bool,
    is_wanted: &mut [bool],
) -> FxHashSet<usize> {
    let owners = owners(image, constructors);
    let mut judge =
        Judge { image, owners, acts_unseen, is_writable, meanings: FxHashMap::default() };
    let found = constructors.iter().filter_map(|&unit| Some((unit, judge.only_registers(unit)?)));
    let (registrars, frameworks): (FxHashSet<usize>, Vec<Framework>) = found.unzip();
    let owners = judge.owners;
    image.framework =
        frameworks.first().copied().filter(|first| frameworks.iter().all(|it| it == first));
    let needs = |unit: usize| Reference { target: Target::Unit(unit as u32), kind: Kind::Call };
    for (unit, owner) in owners.into_iter().enumerate() {
        let Owner::Constructor(constructor) = owner else { continue };
        if !registrars.contains(&constructor) || unit == constructor {
            continue;
        } else if names::qualified(&image.units[unit].name) == FACTORY_DESTRUCTOR {
            is_wanted[unit] = false;
            image.units[constructor].references.push(needs(unit));
        } else if is_writable(unit) || image.units[unit].is_function && is_wanted[unit] {
            image.units[unit].is_of_case = true;
            image.units[unit].references.push(needs(constructor));
        }
    }
    registrars
}

impl Framework {
    /// Whether a program that is given these arguments runs one case, by its full name. Any other run
    /// may take in a new case.
    pub fn picks_one_case(self, arguments: &[String]) -> bool {
        let is_one_name = |name: &str, special: &str| {
            let mut is_escaped = false;
            name.chars().all(|character| {
                let is_plain = is_escaped || !special.contains(character);
                is_escaped = !is_escaped && character == '\\';
                is_plain
            })
        };
        let values =
            |option: &'static str| arguments.iter().filter_map(move |it| it.strip_prefix(option));
        match (self, arguments) {
            (Self::GoogleTest, _) => {
                values("--gtest_filter=").next_back().is_some_and(|it| is_one_name(it, "*?:-"))
            }
            (Self::Doctest, _) => {
                matches!(Vec::from_iter(values("--test-case="))[..], [name] if is_one_name(name, "*?,"))
            }
            (Self::Catch, [name]) => !name.starts_with('-') && is_one_name(name, "*[,~"),
            (Self::Catch, _) => false,
        }
    }
}
