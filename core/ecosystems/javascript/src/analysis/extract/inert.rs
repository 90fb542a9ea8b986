//! Tells the values that can be made with no effect and no failure from those that cannot.

use oxc_ast::ast::*;

use super::bindings::Form;
use super::file::{Chain, File};
use super::text;
use super::values::is_plain_object;
use crate::analysis::facts::{Kind, Ref, Root, TOP, Usage, Value};
use crate::analysis::vocabulary::{BASE_CLASSES, GLOBALS};

/// What making an inert value relies on. Only linking can tell whether that is safe.
#[derive(Default)]
pub(super) struct Needs {
    pub refs: Vec<Ref>,
    pub loads: Vec<u32>,
    pub timely: bool,
}

fn is_array(element: Option<&Expression<'_>>) -> bool {
    matches!(element.map(Expression::get_inner_expression), Some(Expression::ArrayExpression(_)))
}

impl<'a> File<'a> {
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
        // A compiler may assign a static field, which fails where a getter or a function's own is.
        let fields = class.body.body.iter().filter(|it| it.r#static() && it.is_property());
        let fields = Vec::from_iter(fields.filter_map(ClassElement::static_name));
        let extends = class.heritage.iter().all(|base| match self.chain(&base.expression) {
            Some(chain) => {
                fields.iter().all(|name| self.need(chain.clone().member(name), Usage::Read, needs))
                    && self.need(chain, Usage::Extend, needs)
            }
            None => {
                // A polyfill may replace it.
                needs.timely = true;
                BASE_CLASSES.iter().any(|name| self.is_global(&base.expression, name))
            }
        });
        let mut members = class.body.body.iter().filter(|it| !text::is_erased_member(it));
        extends
            && !is_decorated(class)
            && !fields.iter().any(|name| name == "name" || name == "length")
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

    /// Whether it is inert, and can be made a number or a string.
    fn is_inert_operand(&mut self, operand: &Expression<'a>, needs: &mut Needs) -> bool {
        if let Some(chain) = self.chain(operand) {
            return self.need(chain, Usage::Convert, needs);
        }
        let is_number =
            matches!(self.global_path(operand).as_deref(), Some(["Math" | "Number", _]));
        (is_number || self.is_variable(operand) || self.is_plain_primitive(operand))
            && self.is_inert(operand, needs)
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
                it.expressions.iter().all(|it| self.is_inert_operand(it, needs))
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
            Expression::UnaryExpression(it)
                if it.operator.is_arithmetic() || it.operator.is_bitwise() =>
            {
                self.is_inert_operand(&it.argument, needs)
            }
            Expression::UnaryExpression(it) => {
                !it.operator.is_delete() && self.is_inert(&it.argument, needs)
            }
            Expression::BinaryExpression(it) if it.operator.is_equality() => {
                self.is_inert(&it.left, needs) && self.is_inert(&it.right, needs)
            }
            Expression::BinaryExpression(it) => {
                !it.operator.is_relational()
                    && self.is_inert_operand(&it.left, needs)
                    && self.is_inert_operand(&it.right, needs)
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
                let callee = self.global_path(&it.callee);
                let makes_symbol =
                    matches!(callee.as_deref(), Some(["Symbol"] | ["Symbol", "for"]));
                if makes_symbol || self.is_conversion(&it.callee) {
                    let mut arguments = it.arguments.iter().map(Argument::as_expression);
                    return arguments
                        .all(|it| it.is_some_and(|it| self.is_inert_operand(it, needs)));
                }
                // Freezing an object that others hold is an effect.
                self.frozen(expression).is_some_and(is_plain_object)
                    && self.are_inert(&it.arguments, needs)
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
