//! Reads names and simple shapes out of expressions.

use ruff_python_ast::{self as ast, Expr, Stmt};

use crate::analysis::facts::{Binds, Import};
use crate::analysis::vocabulary;

/// `a.b.c` as its parts, if that is all that `expr` is.
pub(super) fn dotted(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Name(name) => Some(vec![name.id.as_str()]),
        Expr::Attribute(it) => dotted(&it.value).map(|mut parts| {
            parts.push(it.attr.as_str());
            parts
        }),
        _ => None,
    }
}

/// The last name of a callee, a decorator or a base: `c` for `a.b.c`, `a.c(1)` and `a.c[T]`.
pub(super) fn last_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(it) => it.attr.as_str(),
        Expr::Call(it) => last_name(&it.func),
        Expr::Subscript(it) => last_name(&it.value),
        _ => "",
    }
}

pub(super) fn string(expr: &Expr) -> Option<&str> {
    expr.as_string_literal_expr().map(|it| it.value.to_str())
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric())
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The object that a store or a mutation lands in.
#[derive(Clone)]
pub(super) struct Place<'a> {
    /// The names up to the first subscript or call.
    pub parts: Vec<&'a str>,
    /// Whether it is within what calling `parts` returns.
    pub result: bool,
    /// Whether it is `parts` itself, and not something inside it.
    pub exact: bool,
}

pub(super) fn place(expr: &Expr) -> Option<Place<'_>> {
    let inside = |expr| place(expr).map(|place| Place { exact: false, ..place });
    match expr {
        Expr::Name(name) => Some(Place { parts: vec![&name.id], result: false, exact: true }),
        Expr::Attribute(it) => place(&it.value).map(|mut place| {
            if place.exact && it.attr.as_str() != "__dict__" {
                place.parts.push(it.attr.as_str());
            }
            place
        }),
        Expr::Subscript(it) => inside(&it.value),
        Expr::Named(it) => place(&it.value),
        Expr::Call(call) => match (&*call.func, &*call.arguments.args) {
            (Expr::Attribute(it), _) if matches!(it.attr.as_str(), "get" | "setdefault") => {
                inside(&it.value)
            }
            (Expr::Name(name), [object]) if name.id == "type" => place(object).map(|mut place| {
                place.parts.push("__class__");
                place
            }),
            (Expr::Name(name), [object]) if name.id == "vars" => place(object),
            (Expr::Name(name), [object, key, ..]) if name.id == "getattr" => {
                place(object).map(|place| place.attribute(string(key)))
            }
            (callee, _) => inside(callee).map(|place| Place { result: true, ..place }),
        },
        _ => None,
    }
}

impl<'a> Place<'a> {
    /// Its attribute `name`, or an unknown one.
    pub fn attribute(mut self, name: Option<&'a str>) -> Self {
        match name.filter(|_| self.exact) {
            Some(name) => self.parts.push(name),
            None => self.exact = false,
        }
        self
    }
}

/// Whether evaluating `expr` cannot fail or run anything.
pub(super) fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
            elts.iter().all(is_literal)
        }
        Expr::Set(it) => it.elts.iter().all(Expr::is_literal_expr),
        Expr::Dict(it) => it.items.iter().all(|item| {
            item.key.as_ref().is_some_and(Expr::is_literal_expr) && is_literal(&item.value)
        }),
        Expr::UnaryOp(it) => it.operand.is_number_literal_expr() && it.op.is_u_sub(),
        _ => expr.is_literal_expr(),
    }
}

/// Whether `expr` looks as if it makes something that holds items. A wrong guess only selects more.
pub(super) fn is_container(expr: &Expr) -> bool {
    match expr {
        Expr::Dict(_) | Expr::List(_) | Expr::Set(_) => true,
        Expr::DictComp(_) | Expr::ListComp(_) | Expr::SetComp(_) => true,
        Expr::BinOp(it) => is_container(&it.left),
        Expr::Call(_) => vocabulary::is_container_type(last_name(expr)),
        _ => false,
    }
}

pub(super) fn docstring(body: &[Stmt]) -> Option<&str> {
    string(&body.first()?.as_expr_stmt()?.value)
}

/// What an import statement binds; `*` for a star. Other statements give nothing.
pub(super) fn imports(statement: &Stmt, runs: bool) -> Vec<(&str, Import)> {
    match statement {
        Stmt::Import(it) => (it.names.iter())
            .map(|alias| {
                let top = alias.name.split('.').next().unwrap_or_default();
                let (name, binds) = match &alias.asname {
                    Some(name) => (name.as_str(), Binds::Module),
                    None => (top, Binds::Top),
                };
                (name, Import { level: 0, module: alias.name.to_string(), binds, runs })
            })
            .collect(),
        Stmt::ImportFrom(it) => (it.names.iter())
            .map(|alias| {
                let module = it.module.as_ref().map(ToString::to_string).unwrap_or_default();
                let binds = match alias.name.as_str() {
                    "*" => Binds::Module,
                    member => Binds::Member(member.to_owned()),
                };
                let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
                (name, Import { level: it.level, module, binds, runs })
            })
            .collect(),
        _ => Vec::new(),
    }
}
