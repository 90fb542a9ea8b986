//! Tells the values that can be made with no effect and no failure from those that cannot.

use oxc_ast::ast::*;

use super::bindings::Form;
use super::file::{Chain, File};
use super::text;
use crate::analysis::facts::{Kind, Ref, Root, TOP, Usage, Value};
use crate::analysis::vocabulary::{BASE_CLASSES, GLOBALS};

/// What making an inert value relies on. Only linking can tell whether that is safe.
#[derive(Default)]
pub(super) struct Needs {
    pub refs: Vec<Ref>,
    pub loads: Vec<u32>,
    pub timely: bool,
}

fn is_plain_object(expression: &Expression<'_>) -> bool {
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

fn is_array(element: Option<&Expression<'_>>) -> bool {
    matches!(element.map(Expression::get_inner_expression), Some(Expression::ArrayExpression(_)))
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
            Form::Declaration(Declaration::TSEnumDeclaration(_)) => Value::Object,
            Form::Expression(it) if it.is_function() => Value::Function { hoisted: false },
            Form::Expression(
                Expression::StringLiteral(_)
                | Expression::NumericLiteral(_)
                | Expression::BooleanLiteral(_),
            ) => Value::Literal,
            Form::Expression(it) if is_plain_object(self.frozen(it).unwrap_or(it)) => Value::Object,
            _ => Value::Other,
        }
    }

    /// The argument of `Object.freeze()`.
    fn frozen<'p>(&self, expression: &'p Expression<'a>) -> Option<&'p Expression<'a>> {
        let Expression::CallExpression(call) = expression else { return None };
        let [argument] = &call.arguments[..] else { return None };
        (self.global_path(&call.callee)? == ["Object", "freeze"])
            .then(|| argument.as_expression())?
    }

    /// The names in a path that starts with a global, such as `process.env.HOME`.
    fn global_path(&self, expression: &Expression<'a>) -> Option<Vec<&'a str>> {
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

    pub fn need(&self, chain: Chain, usage: Usage, needs: &mut Needs) -> bool {
        let ready = match chain.path.root {
            Root::Request(_) => true,
            Root::Exports | Root::Piece(TOP) => false,
            Root::Piece(piece) => {
                let kind = &self.outline.pieces[piece as usize].kind;
                piece < self.piece
                    || matches!(
                        kind,
                        Kind::Binding { value: Value::Function { hoisted: true }, .. }
                    )
            }
        };
        needs.loads.extend(chain.loads());
        needs.refs.push(Ref { path: chain.path, usage });
        ready
    }

    pub fn is_inert_form(&mut self, form: &Form<'_, 'a>, needs: &mut Needs) -> bool {
        match form {
            Form::Expression(it) => self.is_inert(it, needs),
            Form::Class(it) => self.is_inert_class(it, needs),
            Form::Declaration(it) => self.is_inert_declaration(it, needs),
            Form::Function(_) | Form::Undefined => true,
            Form::Declarator(_) | Form::Taken { .. } | Form::Required(_) => false,
        }
    }

    fn is_inert_declaration(&mut self, declaration: &Declaration<'a>, needs: &mut Needs) -> bool {
        match declaration {
            Declaration::FunctionDeclaration(_) => true,
            Declaration::ClassDeclaration(it) => self.is_inert_class(it, needs),
            Declaration::VariableDeclaration(it) if !it.kind.is_using() => {
                it.declarations.iter().all(|it| {
                    it.id.is_binding_identifier()
                        && it.init.iter().all(|it| self.is_inert(it, needs))
                })
            }
            Declaration::TSEnumDeclaration(it) => it
                .body
                .members
                .iter()
                .flat_map(|it| &it.initializer)
                .all(|it| self.is_inert(it, needs)),
            Declaration::TSNamespaceDeclaration(it) => {
                let TSNamespaceDeclarationBody::TSModuleBlock(block) = &it.body else {
                    return false;
                };
                block.body.iter().filter(|it| !text::is_blank(it)).all(|statement| {
                    let declaration = match statement {
                        Statement::ExportDeclaration(it) => Some(&it.declaration),
                        other => other.as_declaration(),
                    };
                    declaration.is_some_and(|it| self.is_inert_declaration(it, needs))
                })
            }
            _ => false,
        }
    }

    fn is_inert_class(&mut self, class: &Class<'a>, needs: &mut Needs) -> bool {
        let extends = class.heritage.iter().all(|base| match self.chain(&base.expression) {
            Some(chain) => self.need(chain, Usage::Extend, needs),
            None => BASE_CLASSES.iter().any(|name| self.is_global(&base.expression, name)),
        });
        let mut members = class.body.body.iter().filter(|it| !text::is_erased_member(it));
        extends
            && !is_decorated(class)
            && members.all(|member| match member {
                ClassElement::MethodDefinition(it) => self.is_inert_key(&it.key, needs),
                ClassElement::PropertyDefinition(it) => {
                    let mut value = it.value.iter().filter(|_| it.r#static);
                    self.is_inert_key(&it.key, needs) && value.all(|it| self.is_inert(it, needs))
                }
                _ => false,
            })
    }

    fn is_inert_key(&mut self, key: &PropertyKey<'a>, needs: &mut Needs) -> bool {
        key.as_expression().is_none_or(|it| self.is_inert(it, needs))
    }

    /// An operand that is only sometimes evaluated may need nothing but local names.
    fn is_inert_branch(&mut self, branch: &Expression<'a>, needs: &mut Needs) -> bool {
        let known = needs.refs.len();
        let is_local =
            |it: &Ref| it.path.members.is_empty() && matches!(it.path.root, Root::Piece(_));
        self.is_inert(branch, needs) && needs.refs[known..].iter().all(is_local)
    }

    fn is_inert(&mut self, expression: &Expression<'a>, needs: &mut Needs) -> bool {
        let expression = expression.get_inner_expression();
        if let Some(chain) = self.chain(expression) {
            return self.need(chain, Usage::Read, needs);
        }
        if let Some(names) = self.global_path(expression) {
            needs.timely |= names != ["undefined"];
            return match names[..] {
                ["undefined" | "NaN" | "Infinity"] | ["process", "env", _] => true,
                [name] | [name, _] => GLOBALS.contains(&name) || BASE_CLASSES.contains(&name),
                _ => false,
            };
        }
        match expression {
            Expression::FunctionExpression(_) | Expression::ArrowFunctionExpression(_) => true,
            Expression::ClassExpression(it) => self.is_inert_class(it, needs),
            Expression::TemplateLiteral(it) => {
                it.expressions.iter().all(|it| self.is_inert(it, needs))
            }
            Expression::ArrayExpression(it) => it.elements.iter().all(|it| {
                it.is_elision() || it.as_expression().is_some_and(|it| self.is_inert(it, needs))
            }),
            Expression::ObjectExpression(it) => it.properties.iter().all(|it| match it {
                ObjectPropertyKind::ObjectProperty(it) => {
                    self.is_inert_key(&it.key, needs) && self.is_inert(&it.value, needs)
                }
                ObjectPropertyKind::SpreadProperty(it) => self.is_inert(&it.argument, needs),
            }),
            Expression::UnaryExpression(it) => {
                !it.operator.is_delete() && self.is_inert(&it.argument, needs)
            }
            Expression::BinaryExpression(it) => {
                let mut operands = [&it.left, &it.right].into_iter();
                !it.operator.is_relational()
                    && operands.all(|it| !it.is_big_int_literal() && self.is_inert(it, needs))
            }
            Expression::LogicalExpression(it) => {
                self.is_inert(&it.left, needs) && self.is_inert_branch(&it.right, needs)
            }
            Expression::ConditionalExpression(it) => {
                self.is_inert(&it.test, needs)
                    && self.is_inert_branch(&it.consequent, needs)
                    && self.is_inert_branch(&it.alternate, needs)
            }
            Expression::CallExpression(it) => {
                let harmless = match self.global_path(&it.callee).as_deref() {
                    Some(["Symbol" | "Number" | "String" | "Boolean"] | ["Symbol", "for"]) => true,
                    Some(["Math", "min" | "max" | "pow" | "floor" | "ceil" | "round"]) => true,
                    // Freezing an object that others hold is an effect.
                    _ => self.frozen(expression).is_some_and(is_plain_object),
                };
                harmless && self.are_inert(&it.arguments, needs)
            }
            Expression::NewExpression(it) => {
                let first = it.arguments.first().and_then(Argument::as_expression);
                let harmless = match (self.global_path(&it.callee).as_deref(), first) {
                    (Some(["Map" | "Set" | "WeakMap" | "WeakSet"]), None) => true,
                    (Some(["Set"]), _) => is_array(first),
                    (Some(["Map"]), Some(Expression::ArrayExpression(entries))) => {
                        entries.elements.iter().all(|it| is_array(it.as_expression()))
                    }
                    _ => false,
                };
                harmless && self.are_inert(&it.arguments, needs)
            }
            other => other.is_literal(),
        }
    }

    fn are_inert(&mut self, arguments: &[Argument<'a>], needs: &mut Needs) -> bool {
        arguments.iter().all(|it| it.as_expression().is_some_and(|it| self.is_inert(it, needs)))
    }
}

/// Whether the class, or one of its members or their parameters, has a decorator.
pub(super) fn is_decorated(class: &Class<'_>) -> bool {
    !class.decorators.is_empty()
        || class.body.body.iter().any(|member| match member {
            ClassElement::MethodDefinition(it) => {
                !it.decorators.is_empty()
                    || it.value.params.items.iter().any(|it| !it.decorators.is_empty())
            }
            ClassElement::PropertyDefinition(it) => !it.decorators.is_empty(),
            ClassElement::AccessorProperty(it) => !it.decorators.is_empty(),
            _ => false,
        })
}
