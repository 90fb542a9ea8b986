//! What kind of value an expression gives, as far as its syntax tells.

use oxc_ast::ast::*;

use super::bindings::Form;
use super::file::File;
use crate::analysis::facts::Value;

pub(super) fn is_plain_object(expression: &Expression<'_>) -> bool {
    match expression.get_inner_expression() {
        Expression::ArrayExpression(_) | Expression::RegExpLiteral(_) => true,
        Expression::ObjectExpression(it) => it.properties.iter().all(|it| match it {
            ObjectPropertyKind::ObjectProperty(it) => {
                it.kind == PropertyKind::Init && !it.key.is_specific_static_name("__proto__")
            }
            ObjectPropertyKind::SpreadProperty(_) => true,
        }),
        _ => false,
    }
}

impl<'a> File<'a> {
    pub fn value_of(&self, form: &Form<'_, 'a>) -> Value {
        match form {
            Form::Function(_) => Value::Function { hoisted: true },
            Form::Class(class) => {
                let is_static_getter = |it: &ClassElement<'_>| {
                    it.r#static() && it.method_definition_kind() == Some(MethodDefinitionKind::Get)
                };
                let has_getter = class.body.body.iter().any(is_static_getter);
                Value::Class { plain: class.heritage.is_none() && !has_getter }
            }
            Form::Declaration(Declaration::TSEnumDeclaration(it)) if !it.declare => {
                Value::Object { flat: true }
            }
            Form::Expression(it) if it.is_function() => Value::Function { hoisted: false },
            Form::Expression(it) if self.is_plain_primitive(it) => Value::Literal,
            Form::Expression(it) => match self.frozen(it).unwrap_or(it) {
                object if is_plain_object(object) => Value::Object { flat: self.is_flat(object) },
                _ => Value::Other,
            },
            _ => Value::Other,
        }
    }

    /// Whether it gives a string, number or boolean. Arithmetic could give a BigInt, but only from
    /// operands that loading the module then depends on.
    pub fn is_plain_primitive(&self, expression: &Expression<'a>) -> bool {
        match expression.get_inner_expression() {
            Expression::StringLiteral(_) | Expression::TemplateLiteral(_) => true,
            Expression::NumericLiteral(_) | Expression::BooleanLiteral(_) => true,
            Expression::BinaryExpression(_) => true,
            Expression::UnaryExpression(it) => !it.operator.is_void(),
            Expression::CallExpression(it) => self.is_conversion(&it.callee),
            Expression::ConditionalExpression(it) => {
                self.is_plain_primitive(&it.consequent) && self.is_plain_primitive(&it.alternate)
            }
            Expression::LogicalExpression(it) => {
                let has_default = !it.operator.is_and() && self.is_variable(&it.left);
                (has_default || self.is_plain_primitive(&it.left))
                    && self.is_plain_primitive(&it.right)
            }
            _ => false,
        }
    }

    fn is_flat(&self, object: &Expression<'a>) -> bool {
        let is_plain = |value: Option<_>| value.is_some_and(|it| self.is_plain_primitive(it));
        match object.get_inner_expression() {
            Expression::ArrayExpression(it) => {
                it.elements.iter().all(|it| is_plain(it.as_expression()))
            }
            Expression::ObjectExpression(it) => {
                it.properties.iter().all(|it| is_plain(it.as_property().map(|it| &it.value)))
            }
            _ => true,
        }
    }

    pub fn is_variable(&self, expression: &Expression<'a>) -> bool {
        matches!(self.global_path(expression).as_deref(), Some(["process", "env", _]))
    }

    /// Whether `callee` only makes a string, number or boolean of its arguments.
    pub fn is_conversion(&self, callee: &Expression<'a>) -> bool {
        matches!(
            self.global_path(callee).as_deref(),
            Some(
                ["Number" | "String" | "Boolean"]
                    | ["Math", "min" | "max" | "pow" | "floor" | "ceil" | "round"]
            )
        )
    }

    /// The argument of `Object.freeze()`.
    pub fn frozen<'p>(&self, expression: &'p Expression<'a>) -> Option<&'p Expression<'a>> {
        let Expression::CallExpression(call) = expression else { return None };
        let [argument] = &call.arguments[..] else { return None };
        (self.global_path(&call.callee)? == ["Object", "freeze"])
            .then(|| argument.as_expression())?
    }

    /// The names in a path that starts with a global, such as `process.env.HOME`.
    pub fn global_path(&self, expression: &Expression<'a>) -> Option<Vec<&'a str>> {
        match expression.get_inner_expression() {
            Expression::Identifier(it) => self.symbol(it).is_none().then(|| vec![it.name.as_str()]),
            other => {
                let member = other.as_member_expression()?;
                let mut names = self.global_path(member.object())?;
                names.push(member.static_property_name()?);
                Some(names)
            }
        }
    }
}
