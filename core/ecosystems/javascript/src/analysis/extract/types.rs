//! What matters in types when they are checked, emitted or stripped.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;

use super::file::File;
use super::inert::is_decorated;
use super::text::{Text, is_blank};
use crate::analysis::facts::{Path, Presence, Ref, Root, TOP, Usage};
use crate::analysis::ids;

struct Types<'f, 'a> {
    file: &'f mut File<'a>,
    /// Whether decorators can see what is being read.
    visible: bool,
    metadata: Text,
}

impl<'a> File<'a> {
    pub fn read_types(&mut self, program: &Program<'a>) {
        if !self.typescript {
            return;
        }
        self.piece = TOP;
        let mut types = Types { file: self, visible: false, metadata: Text::default() };
        types.visit_program(program);
        let metadata = types.metadata.finish();
        self.outline.metadata = self.syntax.decorators.then_some(metadata);
    }
}

impl Types<'_, '_> {
    fn add(&mut self, span: Span) {
        self.metadata
            .add(span.source_text(self.file.source).split_whitespace().collect::<String>());
    }

    fn within(&mut self, visible: bool, visit: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.visible, visible);
        visit(self);
        self.visible = before;
    }
}

impl<'a> Visit<'a> for Types<'_, 'a> {
    fn visit_ts_import_type(&mut self, it: &TSImportType<'a>) {
        let request = self.file.request(&it.source.value, Presence::Erased);
        if self.visible {
            let mut path = Path::of(Root::Request(request));
            // No value has this name, so it stands for any of the module's types.
            path.members.push(ids::TYPES.to_owned());
            self.file.current().refs.push(Ref { path, usage: Usage::Metadata });
        }
        walk::walk_ts_import_type(self, it);
    }

    fn visit_ts_external_module_reference(&mut self, it: &TSExternalModuleReference<'a>) {
        self.file.request(&it.expression.value, Presence::Erased);
    }

    fn visit_ts_global_declaration(&mut self, it: &TSGlobalDeclaration<'a>) {
        self.file.outline.ambient = true;
        walk::walk_ts_global_declaration(self, it);
    }

    fn visit_ts_external_module_declaration(&mut self, it: &TSExternalModuleDeclaration<'a>) {
        self.file.outline.ambient = true;
        walk::walk_ts_external_module_declaration(self, it);
    }

    fn visit_ts_type_assertion(&mut self, it: &TSTypeAssertion<'a>) {
        self.file.syntax.compiled_types = true;
        walk::walk_ts_type_assertion(self, it);
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        self.file.outline.declares_fields |= it.declare;
        walk::walk_property_definition(self, it);
    }

    /// Babel takes only constants.
    fn visit_ts_module_block(&mut self, it: &TSModuleBlock<'a>) {
        for statement in it.body.iter().filter(|it| !is_blank(it)) {
            if let Statement::ExportDeclaration(export) = statement
                && let Declaration::VariableDeclaration(variables) = &export.declaration
                && !variables.kind.is_const()
            {
                self.file.doubts.push(variables.kind.as_str().to_owned());
            }
        }
        walk::walk_ts_module_block(self, it);
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        let overrides = |member: &ClassElement<'_>| match member {
            ClassElement::MethodDefinition(it) => it.r#override,
            ClassElement::PropertyDefinition(it) => it.r#override,
            _ => false,
        };
        if it.heritage.is_none() && it.body.body.iter().any(overrides) {
            self.file.doubts.push("override".to_owned());
        }
        self.within(is_decorated(it), |types| walk::walk_class(types, it));
    }

    fn visit_function_body(&mut self, it: &FunctionBody<'a>) {
        self.within(false, |types| walk::walk_function_body(types, it));
    }

    /// A compiler emits `String` for an alias of `string`.
    fn visit_ts_type_alias_declaration(&mut self, it: &TSTypeAliasDeclaration<'a>) {
        self.add(it.span);
        let visible = self.file.syntax.decorators;
        self.within(visible, |types| walk::walk_ts_type_alias_declaration(types, it));
    }

    /// Each parameter has an entry, with a type or without.
    fn visit_formal_parameters(&mut self, it: &FormalParameters<'a>) {
        if self.visible {
            self.add(it.span);
        }
        walk::walk_formal_parameters(self, it);
    }

    fn visit_ts_type_annotation(&mut self, it: &TSTypeAnnotation<'a>) {
        if self.visible {
            self.add(it.span);
        }
        walk::walk_ts_type_annotation(self, it);
    }

    fn visit_ts_type_name(&mut self, it: &TSTypeName<'a>) {
        match it {
            TSTypeName::IdentifierReference(name) if self.visible => {
                let symbol = self.file.symbol(name);
                // A class that is imported only as a type is emitted as `Object`.
                let flags = symbol.map(|it| self.file.scoping.symbol_flags(it));
                self.metadata.add(flags.is_some_and(|it| it.is_type_import()));
                let chain = symbol.and_then(|it| self.file.named(it));
                chain.into_iter().for_each(|it| self.file.refer(it, Usage::Metadata));
            }
            other => walk::walk_ts_type_name(self, other),
        }
    }
}
