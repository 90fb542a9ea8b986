//! Walks the code of one piece, and notes each name that it uses and how.

mod calls;
mod walk;
mod writes;

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::keeping::{Accesses, Slot};
use super::names::{self, Place};
use super::scope::{Local, Scope};
use super::source::Lines;
use crate::analysis::facts::{Facts, Function, Kind, Piece, Ref, Reflection, Root, Usage};
use crate::analysis::vocabulary;

/// How far `a = b; b = c` is followed.
const ALIAS_DEPTH: u8 = 3;

pub(super) struct Uses<'a, 'f> {
    facts: &'f mut Facts,
    lines: &'f Lines,
    pub refs: Vec<Ref>,
    lazy_imports: Vec<u32>,
    reflection: Reflection,
    /// Each with the index in `accesses` of the `def` that it is in.
    scopes: Vec<(Scope<'a>, Option<usize>)>,
    /// One for each `def`, in the order of their starts.
    pub accesses: Vec<Accesses<'a>>,
    /// The first parameter of the method that is being walked.
    pub receiver: Option<&'a str>,
    /// Whether something that the code reads can get out other than by a write to a global.
    pub leaks: bool,
    /// Whether what is being read can decide a branch.
    testing: bool,
    /// Whether the code is in a class within the piece, where annotations make fields.
    in_class: bool,
    /// The names in `return` statements.
    returned: Vec<&'a str>,
}

impl<'a, 'f> Uses<'a, 'f> {
    pub fn new(facts: &'f mut Facts, lines: &'f Lines) -> Self {
        Self {
            facts,
            lines,
            refs: Vec::new(),
            lazy_imports: Vec::new(),
            reflection: Reflection::default(),
            scopes: Vec::new(),
            accesses: Vec::new(),
            receiver: None,
            leaks: false,
            testing: false,
            in_class: false,
            returned: Vec::new(),
        }
    }

    pub fn into_piece(mut self, symbol: &str, kind: Kind, text: u64, lines: (u32, u32)) -> Piece {
        self.refs.sort_unstable();
        self.refs.dedup();
        let Self { refs, lazy_imports, reflection, .. } = self;
        let symbol = symbol.to_owned();
        Piece {
            symbol,
            kind,
            text,
            lines,
            refs,
            lazy_imports,
            guard: None,
            fallible: true,
            reflection,
        }
    }

    pub fn body(&mut self, function: &'a ast::StmtFunctionDef) {
        let line = self.lines.at(function.start());
        let function_facts = Function { line, ..Function::default() };
        let number = self.accesses.len();
        self.accesses.push(Accesses {
            name: &function.name,
            function: function_facts,
            ..Accesses::default()
        });
        let imports = &mut self.facts.imports;
        let scope = Scope::of_function(Some(&function.parameters), &function.body, imports);
        self.lazy_imports.extend(&scope.imports);
        self.scopes.push((scope, Some(number)));
        let testing = std::mem::take(&mut self.testing);
        self.visit_body(&function.body);
        self.testing = testing;
        self.scopes.pop();
        for nested in &mut self.accesses[number + 1..] {
            nested.escapes |= self.returned.contains(&nested.name);
        }
    }

    /// A function's decorators, defaults and annotations.
    pub fn declaration(&mut self, function: &'a ast::StmtFunctionDef, types: Option<Usage>) {
        function.decorator_list.iter().for_each(|it| self.visit_decorator(it));
        for parameter in function.parameters.iter() {
            parameter.default().into_iter().for_each(|default| self.visit_expr(default));
        }
        let annotations = function.parameters.iter().filter_map(|it| it.annotation());
        if let Some(usage) = types {
            annotations.chain(function.returns.as_deref()).for_each(|it| self.mention(it, usage));
        }
    }

    /// A class's decorators, bases and keywords.
    pub fn class_head(&mut self, class: &'a ast::StmtClassDef) {
        class.decorator_list.iter().for_each(|it| self.visit_decorator(it));
        for base in class.bases() {
            self.used_as(base.as_subscript_expr().map_or(base, |it| &it.value), Usage::Subclass);
            base.as_subscript_expr()
                .into_iter()
                .for_each(|it| self.mention(&it.slice, Usage::Name));
        }
        for keyword in class.keywords() {
            match keyword.arg.as_deref() {
                Some("metaclass") => self.used_as(&keyword.value, Usage::Metaclass),
                _ => self.visit_expr(&keyword.value),
            }
        }
    }

    /// Notes the names in a type or a tuple of types, quoted ones too.
    pub fn mention(&mut self, expr: &'a Expr, usage: Usage) {
        match expr {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|it| self.mention(it, usage));
            }
            Expr::Subscript(ast::ExprSubscript { value: left, slice: right, .. })
            | Expr::BinOp(ast::ExprBinOp { left, right, .. }) => {
                self.mention(left, usage);
                self.mention(right, usage);
            }
            Expr::StringLiteral(text) if usage == Usage::Name => {
                let words =
                    text.value.to_str().split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
                for word in words.filter(|word| word.split('.').all(names::is_identifier)) {
                    self.emit(&word.split('.').collect::<Vec<_>>(), usage);
                }
            }
            _ => self.used_as(expr, usage),
        }
    }

    fn used_as(&mut self, expr: &'a Expr, usage: Usage) {
        match names::dotted(expr) {
            Some(parts) => self.read(&parts, usage),
            None => self.visit_expr(expr),
        }
    }

    fn at_import(&self) -> bool {
        self.current().is_none()
    }

    fn current(&self) -> Option<usize> {
        self.scopes.last().and_then(|(_, def)| *def)
    }

    fn update_accesses(&mut self, note: impl FnOnce(&mut Accesses<'a>)) {
        if let Some(def) = self.current() {
            note(&mut self.accesses[def]);
        }
    }

    /// The local that `name` means, with the `def` that binds it; `None` for a global.
    fn local(&self, name: &str) -> Option<(&Local<'a>, Option<usize>)> {
        let mut bound =
            self.scopes.iter().rev().filter_map(|(it, def)| Some((it.locals.get(name)?, *def)));
        bound.find(|(local, _)| !local.outer).filter(|(local, _)| !local.global)
    }

    fn push(&mut self, root: Root, parts: &[&str], usage: Usage) {
        self.refs.push(Ref { root, path: parts.join("."), usage });
    }

    /// Notes a reference if `parts` starts at a global or an import, and says whether it does.
    fn emit(&mut self, parts: &[&str], usage: Usage) -> bool {
        let Some((local, _)) = self.local(parts[0]) else {
            self.push(Root::Global, parts, usage);
            return true;
        };
        let imports = local.imports.clone();
        imports.iter().for_each(|&import| self.push(Root::Import(import), &parts[1..], usage));
        !imports.is_empty()
    }

    /// Where `parts` starts, if that is at the method's class or instance, and the rest of it.
    fn own<'p>(&self, parts: &'p [&'a str]) -> Option<(Root, &'p [&'a str])> {
        match parts {
            [first, ..] if Some(*first) != self.receiver => None,
            [_, "__class__", rest @ ..] => Some((Root::Class, rest)),
            [first, rest @ ..] if vocabulary::names_a_class(first) => Some((Root::Class, rest)),
            [_, rest @ ..] => Some((Root::Instance, rest)),
            [] => None,
        }
    }

    fn slot(&self, parts: &[&'a str]) -> Option<Slot<'a>> {
        let (local, def) = self.local(parts[0])?;
        if local.lasting_default {
            Some(Slot::Lasting)
        } else if def != self.current() {
            Some(Slot::Closure(parts[0]))
        } else {
            let attribute = parts.get(1).copied().filter(|&name| name != "__dict__");
            local.parameter.then(|| Slot::Parameter(parts[0], attribute.unwrap_or_default()))
        }
    }

    /// `place`, and what it is when its first name is a local that holds something else.
    fn aliases(&self, place: Place<'a>, depth: u8) -> Vec<Place<'a>> {
        let mut all = Vec::new();
        let holds = self.local(place.parts[0]).map(|(local, _)| &local.holds[..]);
        for held in holds.unwrap_or_default().iter().take(if depth == 0 { 0 } else { 4 }) {
            let mut joined = held.clone();
            if held.exact {
                joined.parts.extend(&place.parts[1..]);
                (joined.exact, joined.result) = (place.exact, place.result);
            }
            all.extend(self.aliases(joined, depth - 1));
        }
        all.push(place);
        all
    }

    fn read(&mut self, parts: &[&'a str], usage: Usage) {
        self.emit(parts, usage);
        parts[1..].iter().for_each(|name| self.attribute(name));
        if self.testing {
            self.test(Place { parts: parts.to_vec(), result: false, exact: true });
        }
    }

    fn attribute(&mut self, name: &str) {
        match name {
            "f_lineno" | "tb_lineno" | "co_firstlineno" => self.reflection.line_numbers = true,
            "f_globals" | "__globals__" | "modules" => self.reflection.own_names = true,
            _ => {}
        }
    }

    fn test(&mut self, place: Place<'a>) {
        for Place { parts, .. } in self.aliases(place, ALIAS_DEPTH) {
            if !self.emit(&parts, Usage::Test)
                && let Some((root, rest)) = self.own(&parts)
            {
                self.push(root, &rest[..rest.len().min(1)], Usage::Test);
            }
            if let Some(slot) = self.slot(&parts) {
                // `self.get(key)` tests the receiver's items.
                let items = self.slot(&parts[..1]).filter(|_| parts[1..] == ["get"]);
                self.update_accesses(|def| def.tests.extend([slot].into_iter().chain(items)));
            }
        }
    }

    fn tested(&mut self, visit: impl FnOnce(&mut Self)) {
        let testing = std::mem::replace(&mut self.testing, true);
        visit(self);
        self.testing = testing;
    }

    fn branch(&mut self, visit: impl FnOnce(&mut Self)) {
        self.update_accesses(|def| def.function.branches = true);
        self.tested(visit);
    }
}
