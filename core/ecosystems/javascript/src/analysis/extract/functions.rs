//! Makes a piece of each function, named after the syntax around it.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::VisitJs;
use oxc_span::{GetSpan, Span};

use super::file::File;
use super::source;
use crate::analysis::facts::{Extent, Kind, TOP};
use crate::analysis::ids;

/// A function whose parent has a longer symbol is named without it.
const MAX_SYMBOL: usize = 160;

/// The name that the syntax around an expression gives it, in case it is a function.
pub(super) struct Hint {
    start: u32,
    name: String,
    /// Whether that is its whole symbol.
    own: bool,
}

impl Hint {
    pub fn own(start: u32, name: String) -> Self {
        Self { start, name, own: true }
    }
}

impl<'a> File<'a> {
    /// Notes the names and places of the functions that are directly in a node.
    pub fn name_functions_in(&mut self, kind: AstKind<'a>) {
        match kind {
            // An engine reports a default constructor, and the setting of fields, as functions.
            AstKind::Class(it) => {
                let brace = it.body.span.start + 1;
                self.add_extent(it.span.start, brace, brace);
            }
            AstKind::PropertyDefinition(it) => match &it.value {
                Some(value) if value.get_inner_expression().is_function() => {
                    self.suggest(value, || key_name(&it.key));
                }
                _ => self.add_extent(it.span.start, it.key.span().end, it.key.span().end),
            },
            AstKind::ObjectProperty(it) => {
                self.suggest(&it.value, || key_name(&it.key));
                if it.method || it.kind != PropertyKind::Init {
                    self.method_starts.insert(it.value.span().start, it.span.start);
                }
            }
            AstKind::MethodDefinition(it) => {
                let start = it.value.span.start;
                self.hint = key_name(&it.key).map(|name| Hint { start, name, own: false });
                self.method_starts.insert(start, it.span.start);
            }
            AstKind::AssignmentExpression(it) => {
                let target = it.left.span().source_text(self.source);
                self.suggest(&it.right, || {
                    let is_path = |it: char| it.is_alphanumeric() || "_$.#".contains(it);
                    let name = target.split_whitespace().collect::<String>();
                    Some(name).filter(|it| it.chars().all(is_path))
                });
            }
            AstKind::VariableDeclarator(VariableDeclarator { id, init: Some(value), .. }) => {
                if let Some(id) = id.get_binding_identifier()
                    && value.get_inner_expression().is_function()
                {
                    self.suggest(value, || Some(id.name.to_string()));
                    self.inner_functions.insert(id.symbol_id());
                }
            }
            _ => {}
        }
    }

    /// Notes a value whose source may be taken as text, in case it is a function of this piece.
    pub fn note_quoted(&mut self, value: &Expression<'a>) {
        let is_function = match value.get_inner_expression() {
            Expression::Identifier(name) => self.symbol(name).is_some_and(|symbol| {
                self.inner_functions.contains(&symbol)
                    || self.scoping.symbol_flags(symbol).is_function()
            }),
            other => other.is_function(),
        };
        self.current().quotes |= is_function;
    }

    fn suggest(&mut self, value: &Expression<'a>, name: impl FnOnce() -> Option<String>) {
        let value = value.get_inner_expression();
        if value.is_function() {
            self.hint = name().map(|name| Hint { start: value.span().start, name, own: false });
        }
    }

    fn function_symbol(&mut self, start: u32, id: Option<&str>) -> String {
        let name = match self.hint.take().filter(|hint| hint.start == start) {
            Some(Hint { name, own: true, .. }) => return name,
            Some(hint) => ids::spelled(&hint.name),
            None => id.unwrap_or("<function>").to_owned(),
        };
        let (at_top, parent) = (self.piece == TOP, self.current().name());
        let symbol = match parent {
            _ if at_top && name.contains(['.', '(']) => name,
            long if long.len() > MAX_SYMBOL => format!("<nested>.{name}"),
            parent => format!("{parent}.{name}"),
        };
        self.unique(&symbol)
    }

    pub fn read_function(
        &mut self,
        (span, id): (Span, Option<&str>),
        parameters: &FormalParameters<'a>,
        (body, text): (Span, u64),
        visit_body: impl FnOnce(&mut Self),
    ) {
        let (symbol, parent) = (self.function_symbol(span.start, id), self.piece);
        // These run where the class is defined.
        parameters.items.iter().for_each(|it| self.visit_decorators(&it.decorators));
        self.piece = self.add_piece(symbol, Kind::Function { parent });
        self.texts[self.piece as usize] = text;
        let start = self.method_starts.remove(&span.start).unwrap_or(span.start);
        self.add_extent(start, body.start, span.end);
        for parameter in &parameters.items {
            self.syntax.compiled_types |= parameter.has_modifier();
            self.visit_binding_pattern(&parameter.pattern);
            parameter.initializer.iter().for_each(|it| self.visit_expression(it));
        }
        parameters.rest.iter().for_each(|it| self.visit_formal_parameter_rest(it));
        visit_body(self);
        self.piece = parent;
    }

    fn add_extent(&mut self, start: u32, head: u32, end: u32) {
        let leads = source::leads_line(self.source, start);
        self.extents.push(Extent { piece: self.piece, start, head, end, leads });
    }

    pub fn visit_arguments_of(&mut self, callee: &Expression<'a>, arguments: &[Argument<'a>]) {
        let label = || {
            let name = last_name(callee)?;
            Some(match arguments.first() {
                Some(Argument::StringLiteral(it)) => format!("{name}('{}')", it.value),
                _ => format!("{name}()"),
            })
        };
        for argument in arguments {
            argument.as_expression().into_iter().for_each(|it| self.suggest(it, label));
            self.visit_argument(argument);
        }
    }
}

pub(super) fn last_name<'a>(callee: &Expression<'a>) -> Option<&'a str> {
    match callee.get_inner_expression() {
        Expression::Identifier(it) => Some(it.name.as_str()),
        other => other.as_member_expression()?.static_property_name(),
    }
}

fn key_name(key: &PropertyKey<'_>) -> Option<String> {
    match key {
        PropertyKey::PrivateIdentifier(it) => Some(format!("#{}", it.name)),
        other => other.static_name().map(Into::into),
    }
}
