//! Hashes syntax, so that layout, comments, quoting and types are free. Of a function within it,
//! only what can be seen without calling it counts.

use std::hash::{Hash, Hasher};

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{VisitJs, walk_js};
use oxc_semantic::ScopeFlags;
use testwake_ecosystem::hashing::Buffer;

#[derive(Default)]
pub(super) struct Text(Buffer);

pub(super) fn of(visit: impl FnOnce(&mut Text)) -> u64 {
    let mut text = Text::default();
    visit(&mut text);
    text.finish()
}

/// Whether nothing is left of a declaration when types are erased.
pub(super) fn is_erased(declaration: &Declaration<'_>) -> bool {
    match declaration {
        Declaration::FunctionDeclaration(it) => it.body.is_none(),
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => true,
        Declaration::TSExternalModuleDeclaration(_) | Declaration::TSGlobalDeclaration(_) => true,
        Declaration::TSImportEqualsDeclaration(it) => it.import_kind.is_type(),
        Declaration::TSNamespaceDeclaration(it) => it.declare || is_empty_namespace(it),
        // A compiler puts the values of a constant enum where they are used.
        Declaration::TSEnumDeclaration(it) => it.declare && !it.r#const,
        other => other.declare(),
    }
}

fn is_empty_namespace(namespace: &TSNamespaceDeclaration<'_>) -> bool {
    match &namespace.body {
        TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => is_empty_namespace(inner),
        TSNamespaceDeclarationBody::TSModuleBlock(block) => block.body.iter().all(is_blank),
    }
}

/// Whether a statement compiles to nothing.
pub(super) fn is_blank(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::EmptyStatement(_) | Statement::TSNamespaceExportDeclaration(_) => true,
        Statement::ExportDeclaration(it) => is_erased(&it.declaration),
        Statement::ExportDefaultDeclaration(it) => match &it.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(it) => it.body.is_none(),
            other => matches!(other, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_)),
        },
        other => other.as_declaration().is_some_and(is_erased),
    }
}

pub(super) fn is_erased_member(member: &ClassElement<'_>) -> bool {
    match member {
        ClassElement::MethodDefinition(it) => it.value.body.is_none(),
        ClassElement::PropertyDefinition(it) => {
            it.decorators.is_empty() && (it.declare || it.r#type.is_abstract())
        }
        other => matches!(other, ClassElement::TSIndexSignature(_)),
    }
}

fn is_cast(kind: AstKind<'_>) -> bool {
    matches!(
        kind,
        AstKind::TSAsExpression(_)
            | AstKind::TSSatisfiesExpression(_)
            | AstKind::TSTypeAssertion(_)
            | AstKind::TSNonNullExpression(_)
            | AstKind::TSInstantiationExpression(_)
    )
}

impl Text {
    pub fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.0);
    }

    pub fn finish(&self) -> u64 {
        self.0.finish()
    }

    /// What `length` and parameter decorators make of a function's parameters.
    fn signature<'a>(&mut self, parameters: &FormalParameters<'a>) {
        self.add(parameters.items.iter().take_while(|it| it.initializer.is_none()).count());
        for (index, parameter) in parameters.items.iter().enumerate() {
            for decorator in &parameter.decorators {
                self.add(index);
                self.visit_decorator(decorator);
            }
        }
    }

    fn holes<T>(&mut self, elements: &[Option<T>]) {
        self.add(elements.len());
        elements.iter().for_each(|it| self.add(it.is_some()));
    }
}

impl<'a> VisitJs<'a> for Text {
    /// Adds all of a node that is not another node, and which optional children it has where their
    /// kinds do not tell.
    fn enter_node(&mut self, kind: AstKind<'a>) {
        if is_cast(kind) {
            return;
        }
        self.add(kind.ty() as u8);
        match kind {
            AstKind::IdentifierName(it) => self.add(it.name.as_str()),
            AstKind::IdentifierReference(it) => self.add(it.name.as_str()),
            AstKind::BindingIdentifier(it) => self.add(it.name.as_str()),
            AstKind::LabelIdentifier(it) => self.add(it.name.as_str()),
            AstKind::PrivateIdentifier(it) => self.add(it.name.as_str()),
            AstKind::JSXIdentifier(it) => self.add(it.name.as_str()),
            AstKind::BooleanLiteral(it) => self.add(it.value),
            AstKind::NumericLiteral(it) => self.add(it.value.to_bits()),
            AstKind::StringLiteral(it) => self.add((it.value.as_str(), it.lone_surrogates)),
            AstKind::BigIntLiteral(it) => self.add(it.value.as_str()),
            AstKind::RegExpLiteral(it) => {
                self.add((it.regex.pattern.text.as_str(), it.regex.flags.bits()));
            }
            AstKind::TemplateElement(it) => self.add(it.value.raw.as_str()),
            AstKind::Directive(it) => self.add(it.directive.as_str()),
            AstKind::ObjectProperty(it) => {
                let own_prototype = it.shorthand && it.key.is_specific_static_name("__proto__");
                self.add((it.kind as u8, it.method, it.computed, own_prototype));
            }
            AstKind::BindingProperty(it) => self.add(it.computed),
            AstKind::AssignmentTargetPropertyProperty(it) => self.add(it.computed),
            AstKind::ComputedMemberExpression(it) => self.add(it.optional),
            AstKind::StaticMemberExpression(it) => self.add(it.optional),
            AstKind::PrivateFieldExpression(it) => self.add(it.optional),
            AstKind::CallExpression(it) => self.add(it.optional),
            AstKind::UpdateExpression(it) => self.add((it.operator as u8, it.prefix)),
            AstKind::UnaryExpression(it) => self.add(it.operator as u8),
            AstKind::BinaryExpression(it) => self.add(it.operator as u8),
            AstKind::LogicalExpression(it) => self.add(it.operator as u8),
            AstKind::AssignmentExpression(it) => self.add(it.operator as u8),
            AstKind::YieldExpression(it) => self.add(it.delegate),
            AstKind::ImportExpression(it) => self.add(it.phase.map(|phase| phase as u8)),
            AstKind::ArrayAssignmentTarget(it) => self.holes(&it.elements),
            AstKind::ArrayPattern(it) => self.holes(&it.elements),
            AstKind::VariableDeclaration(it) => self.add(it.kind as u8),
            AstKind::IfStatement(it) => self.add(it.alternate.is_some()),
            AstKind::ForStatement(it) => {
                self.add((it.init.is_some(), it.test.is_some(), it.update.is_some()));
            }
            AstKind::ForOfStatement(it) => self.add(it.r#await),
            AstKind::FormalParameter(it) => self.add(it.has_modifier()),
            AstKind::Class(it) => self.add((it.is_declaration(), it.heritage.is_some())),
            AstKind::MethodDefinition(it) => self.add((it.kind as u8, it.computed, it.r#static)),
            AstKind::PropertyDefinition(it) => self.add((it.computed, it.r#static, it.declare)),
            AstKind::AccessorProperty(it) => self.add((it.r#type as u8, it.computed, it.r#static)),
            AstKind::TSEnumDeclaration(it) => self.add(it.r#const),
            _ => {}
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        if !is_cast(kind) {
            self.add(u8::MAX);
        }
    }

    fn visit_statements(&mut self, it: &oxc_allocator::ArenaVec<'a, Statement<'a>>) {
        it.iter().filter(|it| !is_blank(it)).for_each(|it| self.visit_statement(it));
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        if !is_erased_member(it) {
            walk_js::walk_class_element(self, it);
        }
    }

    fn visit_property_key(&mut self, it: &PropertyKey<'a>) {
        match it {
            PropertyKey::StaticIdentifier(it) => self.add(("key", it.name.as_str())),
            PropertyKey::StringLiteral(it) if !it.lone_surrogates => {
                self.add(("key", it.value.as_str()));
            }
            _ => walk_js::walk_property_key(self, it),
        }
    }

    fn visit_function(&mut self, it: &Function<'a>, _: ScopeFlags) {
        let name = it.id.as_ref().map(|id| id.name.as_str());
        self.add(("function", name, it.is_declaration(), it.r#async, it.generator));
        self.signature(&it.params);
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.add(("=>", it.r#async));
        self.signature(&it.params);
    }

    /// JSX drops the blanks around line breaks, and joins the lines with a space.
    fn visit_jsx_text(&mut self, it: &JSXText<'a>) {
        let (blank, last) = ([' ', '\t', '\r'], it.value.matches('\n').count());
        let lines = it.value.split('\n').enumerate().map(|(index, line)| {
            let line = if index > 0 { line.trim_start_matches(blank) } else { line };
            if index < last { line.trim_end_matches(blank) } else { line }
        });
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            self.add(("text", text));
        }
    }

    fn visit_jsx_closing_element(&mut self, _: &JSXClosingElement<'a>) {}
}
