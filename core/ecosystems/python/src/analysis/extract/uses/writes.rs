//! Assignments, deletions and mutations, and what each lands in.

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr};

use super::{ALIAS_DEPTH, Uses};
use crate::analysis::extract::keeping::Slot;
use crate::analysis::extract::names::{self, Place};
use crate::analysis::facts::{Root, Usage};
use crate::analysis::vocabulary;

impl<'a> Uses<'a, '_> {
    /// The target of an assignment or of `del`.
    pub(super) fn target(&mut self, target: &'a Expr) {
        match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|it| self.target(it));
            }
            Expr::Starred(it) => self.target(&it.value),
            Expr::Name(name) => self.rebind(&name.id),
            _ => self.write(target, names::place(target), Usage::Store),
        }
    }

    pub(super) fn rebind(&mut self, name: &'a str) {
        let declared = self.scopes.last().and_then(|(scope, _)| scope.locals.get(name));
        let (global, outer) = declared.map_or((false, false), |it| (it.global, it.outer));
        if global {
            self.push(Root::Global, &[name], Usage::Store);
            self.update_accesses(|def| def.function.writes_globals = true);
        } else if outer {
            self.leaks = true;
            self.update_accesses(|def| def.fills.push(Slot::Closure(name)));
        }
    }

    /// A store into, or mutation of, `place`, which `expr` spells. Writing is not reading.
    pub(super) fn write(&mut self, expr: &'a Expr, place: Option<Place<'a>>, usage: Usage) {
        self.inside(expr);
        let mut global = false;
        for place in place.map(|it| self.aliases(it, ALIAS_DEPTH)).unwrap_or_default() {
            let usage = match usage {
                _ if place.result => Usage::MutateResult,
                Usage::Store if !place.exact => Usage::StoreItem,
                usage => usage,
            };
            if place.parts == ["globals"] {
                self.update_accesses(|def| def.fills.push(Slot::Lasting));
            } else if self.emit(&place.parts, usage) || self.write_own(&place.parts, usage) {
                global = true;
                self.update_accesses(|def| def.function.writes_globals = true);
            }
            if let Some(slot) = self.slot(&place.parts).filter(|_| !place.result) {
                self.leaks = true;
                let end = place.parts.len() - usize::from(usage == Usage::Store);
                let within = place.parts.get(1..end).unwrap_or_default().to_vec();
                self.update_accesses(|it| {
                    it.fills.push(slot);
                    it.paths.push((slot, within));
                });
            }
        }
        self.leaks |= !global;
    }

    fn write_own(&mut self, parts: &[&'a str], usage: Usage) -> bool {
        let Some((root, rest)) = self.own(parts) else { return false };
        let assigns = usage == Usage::Store && rest.len() == 1 || rest.is_empty();
        let setting_up = self
            .accesses
            .first()
            .is_some_and(|it| vocabulary::initialises(it.name) && it.name != "__new__");
        if assigns && (root == Root::Instance || setting_up) {
            return false;
        }
        self.push(root, &rest[..rest.len().min(1)], usage);
        true
    }

    /// Visits the subscripts and calls of a place, and not the names that lead to it.
    fn inside(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(_) => {}
            Expr::Attribute(it) => self.inside(&it.value),
            Expr::Subscript(it) => {
                self.inside(&it.value);
                self.visit_expr(&it.slice);
            }
            _ => self.visit_expr(expr),
        }
    }
}
