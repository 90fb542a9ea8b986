//! Walks code for the names that it uses.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{VisitJs, walk_js};
use oxc_semantic::ScopeFlags;
use oxc_span::GetSpan;

use super::file::{Chain, File};
use super::functions::last_name;
use super::text;
use crate::analysis::facts::{Root, Usage};
use crate::analysis::vocabulary::SERIALIZERS;

const MAX_DEPTH: u32 = 1_000;

impl<'a> File<'a> {
    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        self.too_deep |= self.depth == MAX_DEPTH;
        if !self.too_deep {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn use_as(&mut self, expression: &Expression<'a>, usage: Usage) {
        match self.chain(expression) {
            Some(chain) => self.refer(chain, usage),
            None => self.visit_expression(expression),
        }
    }

    /// A value that is turned into a string, which for a function is its source.
    fn stringify(&mut self, expression: &Expression<'a>) {
        self.note_quoted(expression);
        match self.chain(expression) {
            Some(chain) => self.refer(chain.member("toString"), Usage::Read),
            None => self.visit_expression(expression),
        }
    }

    fn jsx_chain(&self, member: &JSXMemberExpression<'a>) -> Option<Chain> {
        let owner = match &member.object {
            JSXMemberExpressionObject::IdentifierReference(it) => self.named(self.symbol(it)?),
            JSXMemberExpressionObject::MemberExpression(it) => self.jsx_chain(it),
            JSXMemberExpressionObject::ThisExpression(_) => None,
        };
        Some(owner?.member(&member.property.name))
    }
}

impl<'a> VisitJs<'a> for File<'a> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.name_functions_in(kind);
        match kind {
            AstKind::Class(_) => self.classes += 1,
            AstKind::Decorator(_) => self.syntax.decorators = true,
            AstKind::ImportMeta(_) => self.syntax.import_meta = true,
            AstKind::VariableDeclaration(it) => self.syntax.using |= it.kind.is_using(),
            AstKind::TSEnumDeclaration(_) | AstKind::TSNamespaceDeclaration(_) => {
                self.syntax.compiled_types = true;
            }
            AstKind::TSExportAssignment(_) => self.replaces_exports = true,
            AstKind::JSXElement(_) | AstKind::JSXFragment(_) => {
                self.syntax.jsx = true;
                for symbol in self.factories.clone() {
                    self.named(symbol).into_iter().for_each(|it| self.refer(it, Usage::Read));
                }
            }
            AstKind::AssignmentExpression(it) => {
                self.replaces_exports |= match &it.left {
                    AssignmentTarget::AssignmentTargetIdentifier(name) => {
                        name.name == "exports" && self.symbol(name).is_none()
                    }
                    other => {
                        other.as_member_expression().is_some_and(|it| self.is_module_exports(it))
                    }
                };
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        self.classes -= u32::from(matches!(kind, AstKind::Class(_)));
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        // `require("a");` has no use for the exports.
        if let Statement::ExpressionStatement(it) = it
            && let Some(request) = self.loaded_by(&it.expression)
        {
            self.refer_to_module(request, Usage::Load);
        } else if !text::is_blank(it) {
            self.descend(|file| walk_js::walk_statement(file, it));
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        self.descend(|file| match file.chain(it) {
            Some(chain) => file.refer(chain, Usage::Read),
            None => walk_js::walk_expression(file, it),
        });
    }

    fn visit_member_expression(&mut self, it: &MemberExpression<'a>) {
        let is_loader = |name| self.is_global(it.object(), name);
        let harmless = matches!(it.static_property_name(), Some("main" | "id" | "filename"));
        if harmless && (is_loader("require") || is_loader("module")) {
            return;
        }
        match self.member_chain(it) {
            Some(chain) => self.refer(chain, Usage::Read),
            None => walk_js::walk_member_expression(self, it),
        }
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        let symbol = self.symbol(it);
        match (it.name.as_str(), symbol) {
            ("require", _) => self.note_computed(""),
            ("module", None) => self.replaces_exports = true,
            ("exports", None) => self.refer(Chain::unnamed(Root::Exports), Usage::Read),
            ("eval", None) => self.current().evaluates = true,
            _ => {}
        }
        if let Some(chain) = symbol.and_then(|it| self.named(it)) {
            self.refer(chain, Usage::Read);
        }
    }

    /// `typeof require` and `require.main === module` hand nothing on.
    fn visit_unary_expression(&mut self, it: &UnaryExpression<'a>) {
        let is_probed = |name| it.operator.is_typeof() && self.is_global(&it.argument, name);
        if !is_probed("require") && !is_probed("module") {
            walk_js::walk_unary_expression(self, it);
        }
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        match [&it.left, &it.right].map(|side| self.is_global(side, "module")) {
            [true, _] if it.operator.is_equality() => self.visit_expression(&it.right),
            [_, true] if it.operator.is_equality() => self.visit_expression(&it.left),
            _ => walk_js::walk_binary_expression(self, it),
        }
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        if let Some(value) = &it.init
            && let Some(taken) = Self::destructured(&it.id)
            && let Some(from) = self.chain(value)
        {
            let chains = taken.iter().map(|(_, key)| from.clone().member(key));
            return chains.for_each(|chain| self.refer(chain, Usage::Read));
        }
        walk_js::walk_variable_declarator(self, it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let receiver = it.callee.get_member_expr().map(MemberExpression::object);
        match last_name(&it.callee) {
            Some("toString") => receiver.into_iter().for_each(|it| self.note_quoted(it)),
            Some(name) if SERIALIZERS.contains(&name) => {
                let arguments = it.arguments.iter().filter_map(Argument::as_expression);
                arguments.for_each(|it| self.note_quoted(it));
            }
            // A `require` under another name loads what analysis cannot see.
            Some("createRequire") if self.current().symbol != "require" => self.note_computed(""),
            _ => {}
        }
        let is_loader =
            |it: &&Expression<'_>| it.is_specific_id("require") || it.is_specific_id("module");
        if !self.note_loader(it) {
            self.use_as(&it.callee, Usage::Call);
        } else if let Some(receiver) = receiver.filter(|it| !is_loader(it)) {
            self.visit_expression(receiver);
        }
        match it.arguments.first().and_then(Argument::as_expression) {
            Some(only) if it.arguments.len() == 1 && self.is_global(&it.callee, "String") => {
                self.stringify(only);
            }
            _ => self.visit_arguments_of(&it.callee, &it.arguments),
        }
    }

    fn visit_new_expression(&mut self, it: &NewExpression<'a>) {
        self.use_as(&it.callee, Usage::Call);
        self.visit_arguments_of(&it.callee, &it.arguments);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        self.note_module(&it.source, &[Usage::Load, Usage::Read]);
        walk_js::walk_import_expression(self, it);
    }

    fn visit_template_literal(&mut self, it: &TemplateLiteral<'a>) {
        it.expressions.iter().for_each(|it| self.stringify(it));
    }

    fn visit_tagged_template_expression(&mut self, it: &TaggedTemplateExpression<'a>) {
        self.use_as(&it.tag, Usage::Call);
        self.visit_expressions(&it.quasi.expressions);
    }

    fn visit_jsx_member_expression(&mut self, it: &JSXMemberExpression<'a>) {
        self.jsx_chain(it).into_iter().for_each(|chain| self.refer(chain, Usage::Read));
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        if !text::is_erased_member(it) {
            walk_js::walk_class_element(self, it);
        }
    }

    fn visit_function(&mut self, it: &Function<'a>, _: ScopeFlags) {
        let Some(body) = &it.body else { return };
        let text = text::of(|text| {
            text.visit_formal_parameters(&it.params);
            text.visit_function_body(body);
        });
        let named = (it.span, it.id.as_ref().map(|id| id.name.as_str()));
        self.read_function(named, &it.params, (body.span, text), |it| it.visit_function_body(body));
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        let text = text::of(|text| {
            text.visit_formal_parameters(&it.params);
            text.visit_arrow_function_body(&it.body);
        });
        self.read_function((it.span, None), &it.params, (it.body.span(), text), |file| {
            file.visit_arrow_function_body(&it.body);
        });
    }
}
