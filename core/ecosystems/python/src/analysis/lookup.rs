//! Answers, from one file's facts, which unit a line or a name of a trace stands for.

use super::facts::{Facts, Function, Kind, Piece, Usage};
use super::ids;

/// The symbol of the unit that a piece belongs to.
fn symbol_of(piece: &Piece) -> String {
    match piece.kind {
        Kind::Declaration(_) => [&piece.symbol, ids::DECLARATION].concat(),
        _ => piece.symbol.clone(),
    }
}

/// Whether it declares a test, by pytest's default rules.
fn is_test(piece: &Piece) -> bool {
    let Kind::Declaration(declaration) = &piece.kind else { return false };
    let is_named = match declaration.owner {
        Some(_) => declaration.test_method,
        None => piece.symbol.starts_with("test"),
    };
    is_named && declaration.fixture.is_none()
}

impl Facts {
    /// The units that own the code object that starts at `line`. `anonymous` is true for a lambda
    /// or a comprehension, which may be in a declaration.
    pub fn code_at(&self, line: u32, anonymous: bool) -> Vec<String> {
        let bodies = self.pieces.iter().filter(|piece| piece.covers(line));
        let found: Vec<String> = bodies
            .filter_map(|piece| match &piece.kind {
                Kind::Body(body) if anonymous && line < body.start => {
                    Some([&piece.symbol, ids::DECLARATION].concat())
                }
                Kind::Body(_) => Some(piece.symbol.clone()),
                _ => None,
            })
            .collect();
        if found.is_empty() { self.statements_at(line) } else { found }
    }

    /// The units that reading `part` of the function that starts at `line` reads: its signature or
    /// its docstring. A nested function or a lambda is all in the code that holds it.
    pub fn reflected_at(&self, line: u32, part: &str) -> Vec<String> {
        let starts_here = |piece: &&Piece| piece.lines.0 == line;
        let mut declared = self.pieces.iter().filter(starts_here);
        match declared.find(|piece| matches!(piece.kind, Kind::Declaration(_))) {
            Some(piece) => vec![symbol_of(piece), [&piece.symbol, part].concat()],
            None => [self.code_at(line, true), self.code_at(line, false)].concat(),
        }
    }

    /// The units that hold the docstring of the class that starts at `line`. A nested class's counts
    /// with the outermost one's.
    pub fn class_docstring_at(&self, line: u32) -> Vec<String> {
        let here = self.pieces.iter().filter(|piece| piece.covers(line));
        let classes = here.filter(|piece| matches!(piece.kind, Kind::Class(_)));
        let docstrings = classes.map(|class| [&class.symbol, ids::DOCSTRING].concat());
        docstrings.chain(self.code_at(line, false)).collect()
    }

    /// The units through which a caller gets at the code that starts at `line`: its declaration and
    /// its class, or the statement that holds it.
    pub fn holders_at(&self, line: u32) -> Vec<String> {
        let here = self.pieces.iter().filter(|piece| piece.covers(line));
        let holders = here.filter(|piece| !matches!(piece.kind, Kind::Body(_)));
        holders.map(symbol_of).collect()
    }

    /// Whether the code that starts at `line` is a test, or is nested in one.
    pub fn is_test_at(&self, line: u32) -> bool {
        self.pieces.iter().any(|piece| piece.covers(line) && is_test(piece))
    }

    /// The state that a call reads, if the code that starts at `line` is a caching wrapper.
    pub fn wrapper_state_at(&self, line: u32) -> Option<String> {
        let caches = |it: &Function| it.line == line && it.wraps && it.keeps.is_some();
        let has_it = |piece: &&Piece| matches!(&piece.kind, Kind::Body(body) if body.functions.iter().skip(1).any(caches));
        self.pieces.iter().find(has_it).map(|piece| [&piece.symbol, ids::STATE].concat())
    }

    /// Whether the statement on `line` is an import.
    pub fn imports_at(&self, line: u32) -> bool {
        let mut here = self.pieces.iter().filter(|piece| piece.covers(line));
        here.all(|piece| matches!(piece.kind, Kind::Alias(_) | Kind::Star(_)))
    }

    /// The units of the top-level statements on `line`, or of the test method's declaration there;
    /// the module's if there are none.
    pub fn statements_at(&self, line: u32) -> Vec<String> {
        let is_test_method =
            |piece: &&Piece| matches!(&piece.kind, Kind::Declaration(it) if it.test_method);
        if let Some(test) =
            self.pieces.iter().filter(is_test_method).find(|piece| piece.covers(line))
        {
            return vec![symbol_of(test)];
        }
        let top = |piece: &&Piece| piece.owner().is_none() && !matches!(piece.kind, Kind::Body(_));
        let here = self.pieces.iter().filter(top).filter(|piece| piece.covers(line));
        let found: Vec<String> = here.map(symbol_of).collect();
        if found.is_empty() { vec![ids::MODULE.to_owned()] } else { found }
    }

    /// The units that looking up `name` (which may be `Class.method`) reads, present or not.
    pub fn binding(&self, name: &str) -> Vec<String> {
        if self.error.is_some() {
            return vec![ids::MODULE.to_owned()];
        }
        let mut symbols: Vec<String> = Vec::new();
        for piece in self.pieces.iter().filter(|piece| piece.symbol == name) {
            match piece.kind {
                Kind::Body(_) => {}
                Kind::Alias(_) => symbols.extend([name.to_owned(), [name, ids::CONTENTS].concat()]),
                _ => symbols.push(symbol_of(piece)),
            }
        }
        if symbols.is_empty() {
            symbols.extend([name.to_owned(), [name, ids::CONTENTS].concat()]);
        }
        symbols
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.pieces.iter().any(|piece| piece.symbol == symbol)
    }

    /// Whether the test `name` or `Class.name` certainly cannot be collected from this file.
    pub fn lacks_test(&self, symbol: &str) -> bool {
        let top = symbol.split('.').next().unwrap_or(symbol);
        let could_supply = |piece: &Piece| match piece.kind {
            Kind::Star(_) => true,
            Kind::Class(_) if piece.symbol == top => {
                let inherits = [Usage::Subclass, Usage::Metaclass, Usage::Decorate];
                piece.refs.iter().any(|it| inherits.contains(&it.usage))
            }
            _ => piece.symbol == top || piece.reflection.own_names && piece.owner().is_none(),
        };
        self.error.is_none() && !self.defines(symbol) && !self.pieces.iter().any(could_supply)
    }

    /// The tests that pytest's default rules would find here, as `name` or `Class.name`.
    /// Each comes with whether it takes arguments, and they are sorted.
    pub fn tests(&self) -> Vec<(&str, bool)> {
        let mut tests = std::collections::BTreeMap::new();
        for piece in &self.pieces {
            let Kind::Declaration(declaration) = &piece.kind else { continue };
            if is_test(piece) {
                tests.insert(piece.symbol.as_str(), declaration.takes_arguments);
            }
        }
        Vec::from_iter(tests)
    }
}
