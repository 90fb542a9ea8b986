//! The walk over statements and expressions.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use super::Uses;
use crate::analysis::extract::names;
use crate::analysis::extract::scope::Scope;
use crate::analysis::facts::{Root, Usage};

impl<'a> Uses<'a, '_> {
    fn comprehension(
        &mut self,
        generators: &'a [ast::Comprehension],
        results: &[Option<&'a Expr>],
    ) {
        generators.iter().take(1).for_each(|first| self.visit_expr(&first.iter));
        self.scopes
            .push((Scope::of_targets(generators.iter().map(|it| &it.target)), self.current()));
        generators.iter().skip(1).for_each(|later| self.visit_expr(&later.iter));
        let tests = generators.iter().flat_map(|it| &it.ifs);
        tests.chain(results.iter().flatten().copied()).for_each(|it| self.visit_expr(it));
        self.scopes.pop();
    }

    fn returns(&mut self, value: &'a Expr) {
        self.leaks |= !value.is_none_literal_expr();
        let passed = value.as_call_expr().map_or(&[][..], |call| &call.arguments.args);
        let listed = value.as_tuple_expr().map_or(&[][..], |tuple| &tuple.elts);
        let handed_out = passed.iter().chain(listed).chain([value]).filter_map(Expr::as_name_expr);
        self.returned.extend(handed_out.map(|name| name.id.as_str()));
        if let Some(place) = names::place(value).filter(|place| !place.result)
            && !self.emit(&place.parts, Usage::Return)
            && let Some((Root::Class, [attribute, ..])) = self.own(&place.parts)
        {
            self.push(Root::Class, &[attribute], Usage::Return);
        }
        // A getter's result is there for its caller to test.
        self.tested(|this| this.visit_expr(value));
    }
}

impl<'a> Visitor<'a> for Uses<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                self.declaration(function, Some(Usage::Name));
                self.body(function);
            }
            Stmt::ClassDef(class) => {
                self.class_head(class);
                let outer = std::mem::replace(&mut self.in_class, true);
                self.visit_body(&class.body);
                self.in_class = outer;
            }
            Stmt::Assign(it) => {
                it.targets.iter().for_each(|target| self.target(target));
                self.tested(|this| this.visit_expr(&it.value));
            }
            Stmt::AnnAssign(it) => {
                if self.at_import() || self.in_class {
                    self.mention(&it.annotation, Usage::Name);
                }
                if let Some(value) = &it.value {
                    self.target(&it.target);
                    self.tested(|this| this.visit_expr(value));
                }
            }
            Stmt::AugAssign(it) => {
                // A counter is no cache, so this does not count as filling anything.
                let before = self.current().map(|def| self.accesses[def].fills.len());
                self.target(&it.target);
                self.update_accesses(|accesses| {
                    accesses.fills.truncate(before.unwrap_or_default())
                });
                self.used_as(&it.target, Usage::Name);
                self.visit_expr(&it.value);
            }
            Stmt::Expr(it) => match it.value.as_await_expr().map_or(&*it.value, |it| &it.value) {
                Expr::Call(call) => self.call(call, Usage::Call, true),
                other => self.visit_expr(other),
            },
            Stmt::Return(it) => it.value.iter().for_each(|value| self.returns(value)),
            Stmt::If(it) => {
                self.branch(|this| this.visit_expr(&it.test));
                self.visit_body(&it.body);
                for clause in &it.elif_else_clauses {
                    clause.test.iter().for_each(|test| self.branch(|this| this.visit_expr(test)));
                    self.visit_body(&clause.body);
                }
            }
            Stmt::Try(it) if !it.handlers.is_empty() => {
                self.branch(|this| this.visit_body(&it.body));
                for ast::ExceptHandler::ExceptHandler(handler) in &it.handlers {
                    handler.type_.iter().for_each(|types| self.mention(types, Usage::Name));
                    self.visit_body(&handler.body);
                }
                self.visit_body(&it.orelse);
                self.visit_body(&it.finalbody);
            }
            Stmt::With(it)
                if it.items.iter().any(|it| names::last_name(&it.context_expr) == "suppress") =>
            {
                self.branch(|this| visitor::walk_stmt(this, statement));
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for (name, import) in names::imports(statement, true) {
                    self.rebind(name);
                    // No scope of ours holds an import in a class body or a main block.
                    if self.at_import() {
                        let number = self.facts.imports.len() as u32;
                        self.facts.imports.push(import);
                        self.lazy_imports.push(number);
                        self.push(Root::Import(number), &[], Usage::Read);
                    }
                }
            }
            _ => {
                self.leaks |= matches!(statement, Stmt::Raise(_) | Stmt::Assert(_));
                visitor::walk_stmt(self, statement);
            }
        }
    }

    fn visit_decorator(&mut self, decorator: &'a ast::Decorator) {
        match &decorator.expression {
            Expr::Call(call) => self.call(call, Usage::Decorate, false),
            other => {
                self.used_as(other, Usage::Decorate);
                names::dotted(other)
                    .into_iter()
                    .for_each(|it| _ = self.emit(&it, Usage::TouchForValue));
            }
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(ast::ExprName { ctx, .. })
            | Expr::Attribute(ast::ExprAttribute { ctx, .. })
            | Expr::Subscript(ast::ExprSubscript { ctx, .. })
                if !ctx.is_load() =>
            {
                self.target(expr);
            }
            Expr::Name(_) | Expr::Attribute(_) => match names::dotted(expr) {
                Some(parts) => {
                    self.read(&parts, if self.at_import() { Usage::Name } else { Usage::Read })
                }
                None => {
                    self.attribute(names::last_name(expr));
                    if let Some(place) = names::place(expr).filter(|_| self.testing) {
                        self.test(place);
                    }
                    visitor::walk_expr(self, expr);
                }
            },
            Expr::Call(call) => self.call(call, Usage::Call, false),
            Expr::StringLiteral(text) => {
                let text = text.value.to_str();
                if text.len() < 200
                    && text.contains(['.', ':'])
                    && text.split(['.', ':']).all(names::is_identifier)
                {
                    self.push(Root::Text, &[&text.replace(':', ".")], Usage::Name);
                }
            }
            Expr::Subscript(it) if names::last_name(&it.value) == "modules" => {
                names::string(&it.slice)
                    .into_iter()
                    .for_each(|name| self.push(Root::Text, &[name], Usage::Read));
                visitor::walk_expr(self, expr);
            }
            Expr::BoolOp(_) | Expr::If(_) => self.branch(|this| visitor::walk_expr(this, expr)),
            Expr::Lambda(it) => {
                let parameters = it.parameters.as_deref();
                let defaults = parameters.into_iter().flat_map(|all| all.iter());
                defaults.filter_map(|it| it.default()).for_each(|default| self.visit_expr(default));
                self.scopes
                    .push((Scope::of_function(parameters, &[], &mut Vec::new()), self.current()));
                self.visit_expr(&it.body);
                self.scopes.pop();
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, &[Some(elt)]);
            }
            Expr::DictComp(it) => {
                self.comprehension(&it.generators, &[it.key.as_deref(), Some(&it.value)])
            }
            _ => {
                self.leaks |= matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_));
                visitor::walk_expr(self, expr);
            }
        }
    }
}
