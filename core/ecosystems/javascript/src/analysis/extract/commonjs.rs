//! The exports of CommonJS modules that only give names to values.

use oxc_ast::ast::*;
use oxc_span::GetSpan;

use super::bindings::{Item, Items};
use super::file::File;
use crate::analysis::facts::Format;

/// Names that change how other modules see the exports.
const SPECIAL: [&str; 3] = ["default", "__esModule", "__proto__"];

impl<'a> File<'a> {
    pub fn is_module_exports(&self, member: &MemberExpression<'_>) -> bool {
        member.static_property_name() == Some("exports")
            && self.is_global(member.object(), "module")
    }

    pub fn is_exports(&self, expression: &Expression<'_>) -> bool {
        self.is_global(expression, "exports")
            || expression.as_member_expression().is_some_and(|it| self.is_module_exports(it))
    }

    /// Takes `exports.a = value` or `module.exports = { a, b: value }`, and says whether it did.
    pub fn declare_exports<'p>(
        &mut self,
        statement: &'p Statement<'a>,
        items: &mut Items<'p, 'a>,
    ) -> bool {
        let Statement::ExpressionStatement(statement) = statement else { return false };
        let Expression::AssignmentExpression(it) = &statement.expression else { return false };
        let Some(target) = it.left.as_member_expression() else { return false };
        if self.outline.format != Format::CommonJs || !it.operator.is_assign() {
            return false;
        }
        if self.is_module_exports(target) {
            let Expression::ObjectExpression(object) = &it.right else { return false };
            return self.declare_object(object, items);
        }
        match target.static_property_name() {
            Some(name) if self.is_exports(target.object()) => {
                // After `module.exports = {}`, it matters which of the two objects gets the name.
                self.replaces_exports |=
                    self.assigned_exports && self.is_global(target.object(), "exports");
                self.declare_export(name, &it.right, items);
                true
            }
            _ => false,
        }
    }

    fn declare_object<'p>(
        &mut self,
        object: &'p ObjectExpression<'a>,
        items: &mut Items<'p, 'a>,
    ) -> bool {
        // It drops whatever was exported before, by an effect too.
        self.replaces_exports |= self.assigned_exports || !self.outline.exports.is_empty();
        self.assigned_exports = true;
        self.top.add(items.iter().filter(|it| matches!(it, Item::Effect(_))).count());
        for property in &object.properties {
            match property {
                ObjectPropertyKind::ObjectProperty(it) if it.kind == PropertyKind::Init => {
                    match it.key.static_name() {
                        Some(name) => self.declare_export(&name, &it.value, items),
                        None => self.replaces_exports = true,
                    }
                    self.method_starts.insert(it.value.span().start, it.span.start);
                }
                // A later spread would override the names before it.
                ObjectPropertyKind::SpreadProperty(it) if self.outline.exports.is_empty() => {
                    match self.loaded_by(&it.argument) {
                        Some(request) => items.push(Item::Star(request)),
                        None => self.replaces_exports = true,
                    }
                }
                _ => self.replaces_exports = true,
            }
        }
        true
    }

    fn declare_export<'p>(
        &mut self,
        name: &str,
        value: &'p Expression<'a>,
        items: &mut Items<'p, 'a>,
    ) {
        self.replaces_exports |= SPECIAL.contains(&name) || !self.exported.insert(name.to_owned());
        self.export_value(name, value, items);
    }
}
