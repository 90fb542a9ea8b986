//! Expressions that load, mock or locate a module.

use oxc_ast::ast::*;

use super::file::File;
use crate::analysis::facts::{Format, Kind, Presence, Usage};

/// How a call uses the module that its first argument names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loader {
    /// It returns the exports.
    Require,
    /// It hands them on, or makes a mock from them.
    Expose,
    Locate,
    /// It takes patterns, or a folder.
    Glob,
}

fn loader(callee: &Expression<'_>) -> Option<Loader> {
    let callee = callee.get_inner_expression();
    if callee.is_specific_id("require") {
        return Some(Loader::Require);
    }
    let member = callee.as_member_expression()?;
    let owner = match member.object().get_inner_expression() {
        Expression::Identifier(it) => it.name.as_str(),
        Expression::ImportMeta(_) => "import.meta",
        other => {
            other.as_member_expression().and_then(|it| it.static_property_name()).unwrap_or("")
        }
    };
    Some(match (owner, member.static_property_name()?) {
        ("module", "require") | (_, "requireActual") => Loader::Require,
        ("jest" | "vi" | "vitest" | "", "mock")
        | ("mock", "module")
        | (_, "doMock" | "unstable_mockModule" | "createMockFromModule" | "requireMock")
        | (_, "importActual" | "importMock") => Loader::Expose,
        ("require" | "import.meta", "resolve") => Loader::Locate,
        ("require", "context") | ("import.meta", "glob") => Loader::Glob,
        _ => return None,
    })
}

fn literal<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(it) => Some(it.value.as_str()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.as_str()),
        _ => None,
    }
}

/// How a computed string certainly starts.
fn start_of<'a>(expression: &Expression<'a>) -> &'a str {
    match expression.get_inner_expression() {
        Expression::TemplateLiteral(it) => it.quasis[0].value.cooked.map_or("", |it| it.as_str()),
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
            start_of(&it.left)
        }
        other => literal(other).unwrap_or(""),
    }
}

/// What a glob's options put before a relative pattern; `None` if there is no telling.
fn base_of(options: Option<&Argument<'_>>) -> Option<String> {
    const HARMLESS: [&str; 5] = ["as", "eager", "exhaustive", "import", "query"];
    let Some(options) = options else { return Some(String::new()) };
    let options = match options.as_expression()?.get_inner_expression() {
        Expression::ObjectExpression(it) => &it.properties,
        // `require.context` takes whether to look in subfolders.
        Expression::BooleanLiteral(_) => return Some(String::new()),
        _ => return None,
    };
    let mut base = String::new();
    for option in options.iter().map(ObjectPropertyKind::as_property) {
        match &*option?.key.static_name()? {
            "base" => base = format!("{}/", literal(&option?.value)?.trim_end_matches('/')),
            name => HARMLESS.contains(&name).then_some(())?,
        }
    }
    Some(base)
}

impl File<'_> {
    /// The request whose exports are the value of `require("a")` or `await import("a")`.
    pub fn loaded_by(&mut self, expression: &Expression<'_>) -> Option<u32> {
        let specifier = match expression.get_inner_expression() {
            Expression::CallExpression(it) if loader(&it.callee) == Some(Loader::Require) => {
                let [argument] = &it.arguments[..] else { return None };
                argument.as_expression()?
            }
            Expression::AwaitExpression(it) => match it.argument.get_inner_expression() {
                Expression::ImportExpression(it) if it.options.is_none() => &it.source,
                _ => return None,
            },
            _ => return None,
        };
        let request = self.request(literal(specifier)?, Presence::Kept);
        self.syntax.foreign_loads |= match expression.get_inner_expression() {
            Expression::AwaitExpression(_) => !matches!(self.current().kind, Kind::Function { .. }),
            _ => self.outline.format == Format::Module,
        };
        Some(request)
    }

    /// Notes what a call does to a module, and says whether it is such a call.
    pub fn note_loader(&mut self, call: &CallExpression<'_>) -> bool {
        let (Some(loader), Some(first)) = (loader(&call.callee), call.arguments.first()) else {
            return false;
        };
        match (loader, first.as_expression()) {
            (Loader::Glob, patterns) => match (base_of(call.arguments.get(1)), patterns) {
                (None, _) => self.note_computed(""),
                (Some(base), Some(Expression::ArrayExpression(all))) => {
                    all.elements.iter().for_each(|it| self.note_glob(&base, it.as_expression()));
                }
                (Some(base), pattern) => self.note_glob(&base, pattern),
            },
            // `vi.mock(import("a"))` is noted as an import.
            (_, Some(Expression::ImportExpression(_))) => {}
            (Loader::Require, Some(it)) => self.note_module(it, &[Usage::Load, Usage::Read]),
            (Loader::Expose, Some(it)) => self.note_module(it, &[Usage::Read]),
            (Loader::Locate, Some(it)) if literal(it).is_some() => {
                self.note_module(it, &[Usage::Locate]);
            }
            (Loader::Locate, _) => {}
            (_, None) => self.note_computed(""),
        }
        true
    }

    pub fn note_module(&mut self, specifier: &Expression<'_>, usages: &[Usage]) {
        match literal(specifier) {
            Some(specifier) => {
                let request = self.request(specifier, Presence::Kept);
                usages.iter().for_each(|&usage| self.refer_to_module(request, usage));
            }
            None => self.note_computed(start_of(specifier)),
        }
    }

    fn note_glob(&mut self, base: &str, pattern: Option<&Expression<'_>>) {
        let pattern = pattern.map_or("", start_of);
        if !pattern.starts_with('!') {
            let start = pattern.split(['*', '?', '[', '{', '(', '!', '+', '@']).next();
            let start = start.unwrap_or("");
            self.note_computed(&[if start.starts_with('.') { base } else { "" }, start].concat());
        }
    }

    pub fn note_computed(&mut self, start: &str) {
        if !self.current().computed.iter().any(|it| it == start) {
            self.current().computed.push(start.to_owned());
        }
    }
}
