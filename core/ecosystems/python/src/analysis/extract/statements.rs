//! Splits a module's top level into pieces.

use std::hash::Hash;

use ruff_python_ast::comparable::{ComparableExpr, ComparablePattern, ComparableStmt};
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names;
use super::origins::Origins;
use super::scope::Scope;
use super::source::{Lines, hash};
use super::uses::Uses;
use crate::analysis::facts::{Facts, Kind, Piece, Root, Shape, Usage, Value};
use crate::analysis::{ids, vocabulary};

pub(super) struct Extractor<'l> {
    pub facts: Facts,
    pub lines: &'l Lines,
    pub origins: Origins,
    /// The names that are sure to be bound by now.
    pub bound: FxHashSet<String>,
    /// `from __future__ import annotations`.
    pub lazy_annotations: bool,
    /// The guard of the statements being read, and a hash of the branches that lead to them.
    guard: Option<(u32, u64)>,
    /// False under `if TYPE_CHECKING`.
    runs: bool,
    /// How often each name has been bound or written so far, and how many effects there have been.
    /// They go into the hashes of later statements, so that a reordering that matters is a change.
    versions: FxHashMap<String, u32>,
    effects: u32,
}

fn is_main_test(test: &Expr) -> bool {
    let Expr::Compare(it) = test else { return false };
    let sides = || [&*it.left].into_iter().chain(&it.comparators);
    it.ops[..] == [ast::CmpOp::Eq]
        && sides().any(|side| names::last_name(side) == "__name__")
        && sides().any(|side| names::string(side) == Some("__main__"))
}

fn unknown_value() -> Kind {
    Kind::Value(Value { shape: Shape::Unknown, renames: false, maker: None, fixture: false })
}

impl<'l> Extractor<'l> {
    pub fn run(body: &[Stmt], lines: &'l Lines) -> Facts {
        let mut this = Self {
            facts: Facts::default(),
            lines,
            origins: Origins::of(body),
            bound: FxHashSet::default(),
            lazy_annotations: false,
            guard: None,
            runs: true,
            versions: FxHashMap::default(),
            effects: 0,
        };
        if let Some(docstring) = body.first().filter(|_| names::docstring(body).is_some()) {
            this.bind(docstring, &["__doc__"], docstring.as_expr_stmt().map(|it| &*it.value));
        }
        body.iter().for_each(|statement| this.statement(statement));
        if this.versions.get("__all__") != Some(&1) {
            this.facts.exports = None;
        }
        this.facts
    }

    /// Adds a piece that runs at import.
    pub fn add(&mut self, mut piece: Piece) {
        let globals = || piece.refs.iter().filter(|it| it.root == Root::Global);
        let first = |path: &str| path.split(['.', ' ']).next().unwrap_or_default().to_owned();
        let seen: Vec<u32> = (globals().filter(|it| it.usage != Usage::Annotation))
            .map(|it| self.versions.get(&first(&it.path)).copied().unwrap_or_default())
            .collect();
        let computed = matches!(piece.kind, Kind::Value(_) | Kind::Guard(_)) && !seen.is_empty();
        let branch = self.guard.map(|(_, branch)| branch);
        piece.text = hash(&(piece.text, seen, computed.then_some(self.effects), branch));
        for written in globals().filter(|it| it.usage.writes()) {
            *self.versions.entry(first(&written.path)).or_default() += 1;
        }
        match piece.kind {
            Kind::Effect => self.effects += 1,
            // `import a.b` and `import a.c` bind the same thing.
            Kind::Alias(_)
                if self.versions.contains_key(&piece.symbol)
                    && self.only_imported(&piece.symbol) => {}
            _ => *self.versions.entry(piece.symbol.clone()).or_default() += 1,
        }
        if self.guard.is_none() && piece.owner().is_none() {
            self.bound.insert(piece.symbol.clone());
        }
        piece.guard = self.guard.map(|(guard, _)| guard);
        piece.fallible &= self.runs;
        self.facts.pieces.push(piece);
    }

    fn only_imported(&self, name: &str) -> bool {
        let mut named = self.facts.pieces.iter().filter(|piece| piece.symbol == name);
        named.all(|piece| matches!(piece.kind, Kind::Alias(_)))
    }

    fn whole(&mut self, statement: &Stmt, symbol: &str, kind: Kind) -> Piece {
        let mut uses = Uses::new(&mut self.facts, self.lines);
        uses.visit_stmt(statement);
        let text = hash(&ComparableStmt::from(statement));
        uses.into_piece(symbol, kind, text, self.lines.span(statement))
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Import(_) | Stmt::ImportFrom(_) => self.import(statement),
            Stmt::Assign(it) => {
                self.assign(statement, it.targets.iter().collect(), Some(&it.value))
            }
            Stmt::AnnAssign(it) => {
                self.assign(statement, vec![&it.target], it.value.as_deref());
                if it.value.is_none() {
                    self.bound.remove(names::last_name(&it.target));
                }
            }
            Stmt::AugAssign(it) => self.assign(statement, vec![&it.target], None),
            Stmt::TypeAlias(it) => self.assign(statement, vec![&it.name], None),
            Stmt::Delete(it) => {
                self.assign(statement, it.targets.iter().collect(), None);
                let deleted = Scope::of_targets(&it.targets);
                self.bound.retain(|name| !deleted.locals.contains_key(name.as_str()));
            }
            Stmt::Expr(it) if it.value.is_literal_expr() => {}
            Stmt::Expr(it) => {
                let call = it.value.as_call_expr();
                let receiver = call.and_then(|call| call.func.as_attribute_expr());
                let callee = call.and_then(|call| names::dotted(&call.func));
                match (receiver, callee) {
                    (Some(method), _) if vocabulary::mutates(&method.attr) => {
                        self.write(statement, &method.value);
                    }
                    // Linking decides who can tell what it does.
                    (Some(_), Some(callee)) => {
                        let symbol = format!("<calls {}>", callee.join("."));
                        self.simple(statement, &symbol, Kind::Effect);
                    }
                    _ => self.simple(statement, ids::MODULE, Kind::Effect),
                }
            }
            Stmt::Assert(_) | Stmt::Raise(_) => self.simple(statement, ids::TOP_LEVEL, Kind::Check),
            Stmt::Pass(_) | Stmt::Global(_) => {}
            Stmt::If(it) => self.conditional(it),
            Stmt::Try(_) | Stmt::With(_) | Stmt::For(_) | Stmt::While(_) | Stmt::Match(_) => {
                self.block(statement);
            }
            _ => self.simple(statement, ids::MODULE, Kind::Effect),
        }
    }

    fn simple(&mut self, statement: &Stmt, symbol: &str, kind: Kind) {
        let piece = self.whole(statement, symbol, kind);
        self.add(piece);
    }

    fn write(&mut self, statement: &Stmt, target: &Expr) {
        match names::place(target) {
            Some(place) => {
                self.simple(statement, &format!("<writes {}>", place.parts.join(".")), Kind::Write);
            }
            None => self.simple(statement, ids::MODULE, Kind::Effect),
        }
    }

    fn assign(&mut self, statement: &Stmt, mut targets: Vec<&Expr>, value: Option<&Expr>) {
        let bound = Scope::of_targets(targets.iter().copied().chain(value)).sorted_names();
        let simple = targets.iter().all(|target| target.is_name_expr());
        self.bind(statement, &bound, value.filter(|_| simple));
        if bound == ["__all__"] {
            let listed = value.and_then(|value| match value {
                Expr::List(ast::ExprList { elts, .. })
                | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                    elts.iter().map(|it| names::string(it).map(str::to_owned)).collect()
                }
                _ => None,
            });
            self.facts.exports = listed;
        }
        while let Some(target) = targets.pop() {
            match target {
                Expr::Name(_) => {}
                Expr::Tuple(ast::ExprTuple { elts, .. })
                | Expr::List(ast::ExprList { elts, .. }) => {
                    targets.extend(elts);
                }
                Expr::Starred(it) => targets.push(&it.value),
                _ => self.write(statement, target),
            }
        }
    }

    fn bind(&mut self, statement: &Stmt, bound: &[&str], value: Option<&Expr>) {
        let callee = value.filter(|it| it.is_call_expr()).map_or("", names::last_name);
        for name in bound {
            let kind = value.map_or_else(unknown_value, |value| {
                Kind::Value(Value {
                    shape: self.origins.shape(value),
                    renames: statement.is_assign_stmt() && names::dotted(value).is_some(),
                    maker: (self.origins.full_name(value).split_once('.'))
                        .filter(|_| value.is_call_expr())
                        .map(|(module, _)| module.to_owned()),
                    fixture: callee.contains("fixture"),
                })
            });
            let mut piece = self.whole(statement, name, kind);
            let plain = !statement.is_ann_assign_stmt() || self.lazy_annotations;
            piece.fallible = !(plain && value.is_some_and(names::is_literal));
            self.add(piece);
        }
    }

    fn import(&mut self, statement: &Stmt) {
        for (name, import) in names::imports(statement, self.runs) {
            if import.module == "__future__" {
                self.lazy_annotations |= name == "annotations";
            }
            let source = format!("{}{}", ".".repeat(import.level as usize), import.module);
            let number = self.facts.imports.len() as u32;
            let (symbol, kind) = match name {
                _ if import.module == "__future__" => (ids::MODULE.to_owned(), Kind::Effect),
                "*" => (format!("<from {source} import *>"), Kind::Star(number)),
                _ => (name.to_owned(), Kind::Alias(number)),
            };
            let text = hash(&(name, source, &import.binds));
            self.facts.imports.push(import);
            let uses = Uses::new(&mut self.facts, self.lines);
            let piece = uses.into_piece(&symbol, kind, text, self.lines.span(statement));
            self.add(piece);
        }
    }

    fn conditional(&mut self, it: &ast::StmtIf) {
        let later = it.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body[..]));
        let mut branches: Vec<_> =
            [(Some(&*it.test), &it.body[..])].into_iter().chain(later).collect();
        if is_main_test(&it.test) {
            let mut uses = Uses::new(&mut self.facts, self.lines);
            uses.visit_body(&it.body);
            let text = hash(&it.body.iter().map(ComparableStmt::from).collect::<Vec<_>>());
            let end = it.body.last().map_or(it.end(), Ranged::end);
            let lines = (self.lines.at(it.start()), self.lines.at(end));
            let piece = uses.into_piece(ids::MAIN, Kind::Main, text, lines);
            self.facts.pieces.push(Piece { fallible: false, ..piece });
            branches[0].1 = &[];
        }
        let tests: Vec<&Expr> = branches.iter().filter_map(|(test, _)| *test).collect();
        let guard = self.guard("if", &tests, &(), Vec::new());
        for (number, (test, body)) in branches.into_iter().enumerate() {
            let runs = self.runs;
            self.runs &= test.is_none_or(|test| names::last_name(test) != "TYPE_CHECKING");
            self.guarded(guard, number, |this| body.iter().for_each(|it| this.statement(it)));
            self.runs = runs;
        }
    }

    /// A compound statement other than `if`.
    fn block(&mut self, statement: &Stmt) {
        let mut targets = Vec::new();
        let (keyword, heads, bodies): (_, Vec<&Expr>, Vec<&[Stmt]>) = match statement {
            Stmt::Try(it) => {
                let handlers = || it.handlers.iter().filter_map(|it| it.as_except_handler());
                let bodies = [&it.body[..], &it.orelse, &it.finalbody].into_iter();
                let types = handlers().filter_map(|it| it.type_.as_deref()).collect();
                ("try", types, bodies.chain(handlers().map(|it| &it.body[..])).collect())
            }
            Stmt::With(it) => {
                targets.extend(it.items.iter().filter_map(|item| item.optional_vars.as_deref()));
                ("with", it.items.iter().map(|item| &item.context_expr).collect(), vec![&it.body])
            }
            Stmt::For(it) => {
                targets.push(&*it.target);
                ("for", vec![&it.iter], vec![&it.body, &it.orelse])
            }
            Stmt::While(it) => ("while", vec![&it.test], vec![&it.body, &it.orelse]),
            Stmt::Match(it) => {
                let tests = it.cases.iter().filter_map(|case| case.guard.as_deref());
                let bodies = it.cases.iter().map(|case| &case.body[..]).collect();
                ("match", [&*it.subject].into_iter().chain(tests).collect(), bodies)
            }
            _ => return,
        };
        let cases = statement.as_match_stmt().map_or(&[][..], |it| &it.cases);
        let patterns: Vec<_> = cases.iter().map(|case| &case.pattern).collect();
        // Two `try` blocks have the same head, so the first statement tells them apart.
        let detail = (
            targets.iter().copied().map(ComparableExpr::from).collect::<Vec<_>>(),
            patterns.iter().copied().map(ComparablePattern::from).collect::<Vec<_>>(),
            bodies[0].first().filter(|_| keyword == "try").map(ComparableStmt::from),
        );
        let heads: Vec<&Expr> = heads.into_iter().chain(targets).collect();
        let guard = self.guard(keyword, &heads, &detail, patterns);
        for (number, body) in bodies.iter().enumerate() {
            let start = self.facts.pieces.len() as u32;
            self.guarded(guard, number, |this| body.iter().for_each(|it| this.statement(it)));
            // Any statement of the main body may raise, break or swallow what follows it.
            let suppresses = heads.iter().any(|head| names::last_name(head) == "suppress");
            if number == 0 && (suppresses || !matches!(keyword, "with" | "match")) {
                let end = self.facts.pieces.len() as u32;
                self.facts.pieces[guard as usize].kind = Kind::Guard((start..end).collect());
            }
        }
    }

    /// Adds the guard for `heads`, and a piece for each name that they bind.
    fn guard(
        &mut self,
        keyword: &str,
        heads: &[&Expr],
        detail: &impl Hash,
        patterns: Vec<&ast::Pattern>,
    ) -> u32 {
        let text =
            hash(&(heads.iter().copied().map(ComparableExpr::from).collect::<Vec<_>>(), detail));
        let symbol = format!("<{keyword} {:06x}>", text >> 40);
        let number = self.facts.pieces.len() as u32;
        // One piece for each head, so that work on its line is credited to the guard.
        for head in heads.iter().map(Some).chain(heads.is_empty().then_some(None)) {
            let mut uses = Uses::new(&mut self.facts, self.lines);
            head.into_iter().for_each(|head| uses.visit_expr(head));
            patterns.iter().for_each(|pattern| uses.visit_pattern(pattern));
            let lines = head.map_or((0, 0), |head| self.lines.span(*head));
            let piece = uses.into_piece(&symbol, Kind::Guard(Vec::new()), text, lines);
            self.add(piece);
        }
        let mut bound = Scope::of_targets(heads.iter().copied()).sorted_names();
        bound.extend(patterns.iter().flat_map(|pattern| Scope::of_pattern(pattern).sorted_names()));
        for name in bound {
            let piece = Uses::new(&mut self.facts, self.lines).into_piece(
                name,
                unknown_value(),
                text,
                (0, 0),
            );
            self.guarded(number, 0, |this| this.add(piece));
        }
        number
    }

    fn guarded(&mut self, guard: u32, branch: usize, read: impl FnOnce(&mut Self)) {
        let outer = self.guard;
        let path = (outer.map(|(_, path)| path), &self.facts.pieces[guard as usize].symbol, branch);
        self.guard = Some((guard, hash(&path)));
        read(self);
        self.guard = outer;
    }
}
