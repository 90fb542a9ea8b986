//! The names that a function, lambda or comprehension binds, and so hides from the module.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use rustc_hash::FxHashMap;

use super::names::{self, Place};
use crate::analysis::facts::Import;

#[derive(Default)]
pub(super) struct Local<'a> {
    /// Declared `global`, so not local after all.
    pub global: bool,
    /// Declared `nonlocal`, so bound further out.
    pub outer: bool,
    pub parameter: bool,
    /// A parameter whose default is a container, which lasts between calls.
    pub lasting_default: bool,
    /// How many places bind it.
    pub bindings: usize,
    /// The imports that bind it.
    pub imports: Vec<u32>,
    /// Objects that were assigned to it, so that a write through it is a write to them.
    pub holds: Vec<Place<'a>>,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub locals: FxHashMap<&'a str, Local<'a>>,
    /// Every import in it, and not in a function within.
    pub imports: Vec<u32>,
}

impl<'a> Scope<'a> {
    /// Appends the function's imports to `imports`.
    pub fn of_function(
        parameters: Option<&'a ast::Parameters>,
        body: &'a [Stmt],
        imports: &mut Vec<Import>,
    ) -> Self {
        let mut binder = Binder { scope: Self::default(), imports };
        for parameter in parameters.into_iter().flat_map(|all| all.iter()) {
            let local = binder.bind(parameter.name());
            local.parameter = true;
            local.lasting_default = parameter.default().is_some_and(names::is_container);
        }
        binder.visit_body(body);
        binder.scope
    }

    /// The names that assignment targets, or the walruses in other expressions, bind.
    pub fn of_targets(targets: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut binder = Binder { scope: Self::default(), imports: &mut Vec::new() };
        targets.into_iter().for_each(|target| binder.visit_expr(target));
        binder.scope
    }

    pub fn of_pattern(pattern: &'a ast::Pattern) -> Self {
        let mut binder = Binder { scope: Self::default(), imports: &mut Vec::new() };
        binder.visit_pattern(pattern);
        binder.scope
    }

    pub fn sorted_names(&self) -> Vec<&'a str> {
        let mut names: Vec<&str> = self.locals.keys().copied().collect();
        names.sort_unstable();
        names
    }
}

struct Binder<'a, 'i> {
    scope: Scope<'a>,
    imports: &'i mut Vec<Import>,
}

impl<'a> Binder<'a, '_> {
    fn bind(&mut self, name: &'a str) -> &mut Local<'a> {
        let local = self.scope.locals.entry(name).or_default();
        local.bindings += 1;
        local
    }

    fn hold(&mut self, target: &'a Expr, value: &'a Expr) {
        if let (Expr::Name(name), Some(place)) = (target, names::place(value)) {
            self.bind(&name.id).holds.push(place);
        }
    }
}

impl<'a> Visitor<'a> for Binder<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
            | Stmt::ClassDef(ast::StmtClassDef { name, .. }) => {
                self.bind(name);
                return;
            }
            Stmt::Global(it) => it.names.iter().for_each(|name| self.bind(name).global = true),
            Stmt::Nonlocal(it) => it.names.iter().for_each(|name| self.bind(name).outer = true),
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.hold(target, &it.value)),
            Stmt::AnnAssign(it) => it.value.iter().for_each(|value| self.hold(&it.target, value)),
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for (name, import) in names::imports(statement, true) {
                    let number = self.imports.len() as u32;
                    self.imports.push(import);
                    self.scope.imports.push(number);
                    self.bind(name).imports.push(number);
                }
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if !name.ctx.is_load() => {
                self.bind(&name.id);
            }
            Expr::Lambda(_) => return,
            Expr::Named(it) => self.hold(&it.target, &it.value),
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }

    /// A comprehension's targets are its own, but a walrus in it binds out here.
    fn visit_comprehension(&mut self, comprehension: &'a ast::Comprehension) {
        comprehension.ifs.iter().for_each(|test| self.visit_expr(test));
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(it) = handler;
        if let Some(name) = &it.name {
            self.bind(name);
        }
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a ast::Pattern) {
        if let ast::Pattern::MatchAs(ast::PatternMatchAs { name: Some(name), .. })
        | ast::Pattern::MatchStar(ast::PatternMatchStar { name: Some(name), .. })
        | ast::Pattern::MatchMapping(ast::PatternMatchMapping { rest: Some(name), .. }) = pattern
        {
            self.bind(name);
        }
        visitor::walk_pattern(self, pattern);
    }
}
