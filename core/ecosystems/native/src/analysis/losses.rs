//! What an edit may have taken out of an object. The new object cannot show that, so it is read
//! from the two texts, and whatever is not plain counts as unknown.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::closure::is_hook;
use super::outline::{Dialect, Item, Kind, Outline, outer};
use super::tokens::is_name;

/// The words with which a declaration does more than define its own name.
const SPECIAL: [&str; 12] = [
    "constructor",
    "destructor",
    "section",
    "weak",
    "weakref",
    "alias",
    "ifunc",
    "symver",
    "asm",
    "Pragma",
    "operator",
    "##",
];

/// The words that show a type to have no constructor.
const SCALARS: [&str; 11] =
    ["void", "bool", "char", "short", "int", "long", "float", "double", "unsigned", "size_t", "*"];

/// A name that a file defined, with the classes that qualify it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(Vec<String>);

#[derive(Debug, PartialEq, Eq)]
pub enum Loss {
    /// At most the symbols of these names.
    Names(Vec<Name>),
    /// Any symbol, or a constructor.
    Unknown,
}

/// What the macros of a project can do.
#[derive(Default, Serialize, Deserialize)]
pub struct Macros {
    /// The names that have a say in what is defined, were they macros.
    shaping: BTreeSet<String>,
    /// The macros that expand to a special word.
    special: BTreeSet<String>,
}

impl Name {
    pub fn matches(&self, symbol: &str) -> bool {
        let is_mangled = |part: &String| symbol.contains(&format!("{}{part}", part.len()));
        self.0 == [symbol] || symbol.starts_with("_Z") && self.0.iter().all(is_mangled)
    }
}

impl Item {
    fn starts_with(&self, words: &[&str]) -> bool {
        self.tokens.first().is_some_and(|first| words.contains(&first.as_str()))
    }

    /// The macro that it defines or undefines, and the rest of its tokens.
    fn as_macro(&self) -> Option<(&String, &[String])> {
        let is_macro = self.kind == Kind::Directive && self.starts_with(&["define", "undef"]);
        self.tokens.get(1..).filter(|_| is_macro)?.split_first()
    }

    /// Its outer tokens, less those of initial values.
    fn head(&self) -> Vec<&str> {
        let mut in_value = false;
        let declares = |token: &&str| {
            in_value = *token == "=" || in_value && *token != ",";
            !in_value
        };
        outer(&self.tokens).into_iter().filter(declares).collect()
    }

    /// Whether it starts as a macro's call does, with no type before the name.
    fn is_call(&self) -> bool {
        let head = self.head();
        let shouts = |name: &str| is_name(name) && !name.contains(char::is_lowercase);
        head.get(1) == Some(&"(") || head.windows(2).any(|pair| shouts(pair[0]) && pair[1] == "(")
    }

    fn is_type(&self) -> bool {
        let is_tagged = self.starts_with(&["struct", "union", "enum", "class", "template"]);
        self.starts_with(&["typedef", "using", "static_assert", "_Static_assert"])
            || is_tagged && (self.tokens.len() == 2 || self.head().last() == Some(&"}"))
    }

    fn is_prototype(&self) -> bool {
        let is_pointer = self.tokens.windows(2).any(|pair| pair[0] == "(" && pair[1] == "*");
        let is_valued = outer(&self.tokens).contains(&"=");
        !is_valued && (self.starts_with(&["extern"]) || self.head().contains(&"(") && !is_pointer)
    }

    /// Whether it may define a variable whose type or value decides that code runs at start-up.
    fn may_construct(&self) -> bool {
        let head = self.head();
        let mut before_name = head.iter().take_while(|token| **token != "(");
        let is_scalar = before_name.any(|token| SCALARS.contains(token));
        let calls = self.tokens.iter().filter(|token| *token == "(").count();
        let is_inert =
            is_scalar && calls <= usize::from(self.is_prototype()) && !head.contains(&"<");
        let is_declared = self.starts_with(&["extern"]) && self.is_prototype();
        self.kind == Kind::Declaration
            && !(self.is_type() || is_inert || is_declared || head.contains(&"constexpr"))
    }

    /// The names that it may give to symbols that other objects can use.
    fn names(&self) -> Vec<Name> {
        let head = self.head();
        let defines = self.kind == Kind::Function
            || self.kind == Kind::Declaration && !self.is_type() && !self.is_prototype();
        if !defines || head.contains(&"static") {
            return Vec::new();
        }
        let mut names = Vec::new();
        let ends_name =
            |at: usize| head.get(at + 1).is_none_or(|next| ["(", "[", ","].contains(next));
        for at in (0..head.len()).filter(|&at| is_name(head[at])) {
            // An attribute's macro may follow a variable's name.
            if ends_name(at) || self.kind == Kind::Declaration && at > 0 {
                let class = head[..at]
                    .last_chunk()
                    .filter(|[name, colons]| is_name(name) && *colons == "::");
                let parts = class.map(|pair| pair[0]).into_iter().chain([head[at]]);
                names.push(Name(parts.map(str::to_owned).collect()));
            }
        }
        let pointers = self.tokens.windows(3).filter(|three| three[0] == "(" && three[1] == "*");
        names.extend(pointers.map(|three| Name(vec![three[2].clone()])));
        names
    }
}

impl Outline {
    /// Whether, as C++, it has a variable that a constant or a function's body may give a constructor.
    pub fn may_construct(&self) -> bool {
        // What looks like a function's declaration in a header is one.
        let is_variable = |item: &&Item| self.dialect == Dialect::Cxx || !item.is_prototype();
        self.items.iter().filter(is_variable).any(Item::may_construct)
    }
}

impl Macros {
    pub fn new<'a>(outlines: impl Iterator<Item = &'a Outline>) -> Self {
        let (mut this, mut bodies) = (Self::default(), FxHashMap::<_, Vec<&String>>::default());
        let mut shaping = FxHashSet::<&str>::default();
        for item in outlines.flat_map(|outline| &outline.items) {
            shaping.extend(item.context.iter().map(String::as_str));
            match item.as_macro() {
                Some((name, body)) => bodies.entry(name.as_str()).or_default().extend(body),
                None if item.kind == Kind::Directive || item.is_call() => {
                    shaping.extend(item.tokens.iter().map(String::as_str));
                }
                None => shaping.extend(item.head()),
            }
        }
        let mut pending = Vec::from_iter(shaping);
        while let Some(name) = pending.pop() {
            if is_name(name) && this.shaping.insert(name.to_owned()) {
                pending.extend(bodies.get(name).into_iter().flatten().map(|token| token.as_str()));
            }
        }
        loop {
            let is_new = |(name, body): &(&&str, &Vec<&String>)| {
                !this.special.contains(**name) && body.iter().any(|token| this.is_special(token))
            };
            let found: Vec<_> =
                bodies.iter().filter(is_new).map(|(name, _)| (**name).to_owned()).collect();
            if found.is_empty() {
                return this;
            }
            this.special.extend(found);
        }
    }

    fn is_special(&self, token: &str) -> bool {
        SPECIAL.contains(&token.trim_matches('_')) || self.special.contains(token)
    }

    /// Whether taking `item` away can do no more than take its names away.
    fn is_plain(&self, item: &Item, dialect: Dialect) -> bool {
        if let Some((name, body)) = item.as_macro() {
            return !self.shaping.contains(name)
                && !body.iter().any(|token| self.is_special(token));
        }
        let has = |word: &str| outer(&item.tokens).contains(&word);
        let specializes = item.tokens.windows(3).any(|three| three == ["template", "<", ">"]);
        match item.kind {
            Kind::Unknown => false,
            Kind::Directive => item.starts_with(&["error", "warning", "line"]),
            Kind::Declaration if item.is_type() && !specializes => true,
            _ if specializes || item.is_call() => false,
            _ if item.tokens.iter().any(|token| self.is_special(token)) => false,
            Kind::Function => true,
            // In C++ a variable may have a constructor, and `T a(b)` may be a variable.
            Kind::Declaration => match dialect {
                Dialect::C => true,
                _ if has("constexpr") || has("const") && has("=") && !has("(") && !has("{") => true,
                Dialect::Header => item.is_prototype() && !has("static") && !has("inline"),
                Dialect::Cxx => has("extern") && item.is_prototype(),
            },
        }
    }

    pub fn loss(&self, old: &Outline, new: &Outline) -> Loss {
        let only_in = |one: &'_ Outline, other: &Outline| -> Vec<usize> {
            let mut left = FxHashMap::<&Item, usize>::default();
            other.items.iter().for_each(|item| *left.entry(item).or_default() += 1);
            let is_unpaired = |at: &usize| {
                left.get_mut(&one.items[*at])
                    .filter(|count| **count > 0)
                    .map(|count| *count -= 1)
                    .is_none()
            };
            (0..one.items.len()).filter(is_unpaired).collect()
        };
        let gone: Vec<&Item> = only_in(old, new).into_iter().map(|at| &old.items[at]).collect();
        let come: Vec<&Item> = only_in(new, old).into_iter().map(|at| &new.items[at]).collect();
        let is_harmless = |item: &&Item| match item.kind {
            Kind::Directive => item.starts_with(&["include"]) || self.is_plain(item, new.dialect),
            _ => true,
        };
        let is_system_header = |item: &Item| {
            item.starts_with(&["include"]) && item.tokens.get(1).is_some_and(|token| token == "<")
        };
        let is_plain = |item: &&Item| is_system_header(item) || self.is_plain(item, old.dialect);
        if !gone.iter().all(is_plain) || !come.iter().all(is_harmless) {
            return Loss::Unknown;
        }
        let mut names: Vec<Name> = gone.iter().flat_map(|item| item.names()).collect();
        if names.iter().any(|name| name.0.len() == 1 && is_hook(&name.0[0])) {
            return Loss::Unknown;
        }
        // An include, a static prototype or a new order can hide a definition that is still there.
        let hides = |item: &&Item| {
            item.kind == Kind::Directive
                || item.kind == Kind::Declaration && item.starts_with(&["static"])
        };
        let is_reordered = gone.is_empty() && come.is_empty() && old.items != new.items;
        if is_reordered || gone.iter().chain(&come).any(hides) {
            names.extend(old.items.iter().flat_map(Item::names));
        }
        let macros = gone.iter().chain(&come).filter_map(|item| item.as_macro());
        names.extend(macros.map(|(name, ..)| Name(vec![name.clone()])));
        Loss::Names(names)
    }
}

#[cfg(test)]
mod tests;
