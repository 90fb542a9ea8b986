//! Says where a module's names come from, so that nothing is assumed from how one is spelled.

use ruff_python_ast::{Expr, Stmt};
use rustc_hash::FxHashMap;

use super::names;
use super::scope::Scope;
use crate::analysis::facts::{Binds, Shape};
use crate::analysis::vocabulary;

/// For each top-level name, the dotted name that it imports; `None` if anything else may bind it.
pub(super) struct Origins(FxHashMap<String, Option<String>>);

impl Origins {
    pub fn of(body: &[Stmt]) -> Self {
        let mut imports = Vec::new();
        let scope = Scope::of_function(None, body, &mut imports);
        let origin = |number: u32| {
            let import = &imports[number as usize];
            let module = import.module.replace("typing_extensions", "typing");
            (import.level == 0).then(|| match &import.binds {
                Binds::Top => module.split('.').next().unwrap_or_default().to_owned(),
                Binds::Module => module,
                Binds::Member(member) => format!("{module}.{member}"),
            })
        };
        let origins = scope.locals.iter().map(|(&name, local)| {
            let mut all = local.imports.iter().map(|&number| origin(number));
            let first = all.next().flatten().filter(|_| local.bindings == local.imports.len());
            (name.to_owned(), first.filter(|first| all.all(|other| other.as_ref() == Some(first))))
        });
        Self(origins.collect())
    }

    /// The full name of what `expr` names or calls, such as `os.path.join` or `builtins.len`. It is
    /// empty if that is not certain.
    pub fn full_name(&self, expr: &Expr) -> String {
        let named = expr.as_call_expr().map_or(expr, |call| &call.func);
        let Some(mut parts) = names::dotted(named) else { return String::new() };
        match self.0.get(parts[0]) {
            Some(Some(origin)) => parts[0] = origin,
            None if !self.0.contains_key("*") => parts.insert(0, "builtins"),
            _ => return String::new(),
        }
        parts.join(".")
    }

    pub fn shape(&self, expr: &Expr) -> Shape {
        match expr {
            _ if self.is_path(expr) => Shape::Immutable,
            Expr::Call(_) => vocabulary::shape_made_by(&self.full_name(expr)),
            Expr::Tuple(tuple) if tuple.iter().all(|item| self.shape(item) == Shape::Immutable) => {
                Shape::Immutable
            }
            Expr::BinOp(it) if it.left.is_literal_expr() || it.right.is_literal_expr() => {
                if names::is_container(&it.left) {
                    Shape::Container
                } else {
                    Shape::Immutable
                }
            }
            Expr::FString(_) | Expr::Compare(_) | Expr::UnaryOp(_) => Shape::Immutable,
            _ if expr.is_literal_expr() => Shape::Immutable,
            _ if names::is_container(expr) => Shape::Container,
            _ => Shape::Unknown,
        }
    }

    /// Whether it is a `pathlib` path, or one that is made from such a path.
    fn is_path(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Call(call) => self.full_name(expr) == "pathlib.Path" || self.is_path(&call.func),
            Expr::Attribute(it) => vocabulary::gives_a_path(&it.attr) && self.is_path(&it.value),
            Expr::Subscript(it) => self.is_path(&it.value),
            _ => false,
        }
    }
}
