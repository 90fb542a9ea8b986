//! Splits the top level into bindings and effects. Whatever is not understood is an effect, and so
//! reaches every test that loads the module.

use oxc_ast::ast::*;
use oxc_ast_visit::VisitJs;
use oxc_semantic::{ScopeFlags, SymbolId};
use oxc_span::GetSpan;

use super::file::{Chain, File};
use super::functions::Hint;
use super::inert::Needs;
use super::text;
use crate::analysis::facts::{Kind, Path, Presence, Root, Step, TOP, Usage, Value};
use crate::analysis::ids;
use crate::analysis::vocabulary::is_claimed_by_runners;

/// What gives a binding its value, or has an effect.
pub(super) enum Form<'p, 'a> {
    Expression(&'p Expression<'a>),
    Function(&'p Function<'a>),
    Class(&'p Class<'a>),
    /// An enum or a namespace.
    Declaration(&'p Declaration<'a>),
    Declarator(&'p VariableDeclarator<'a>),
    /// One name of `{ a, b } = from`.
    Taken {
        from: &'p Expression<'a>,
        key: String,
    },
    /// A module that `import a = require()` loads.
    Required(u32),
    Undefined,
}

pub(super) enum Item<'p, 'a> {
    Link(&'p Statement<'a>),
    /// `...require("./a")` among the exports.
    Star(u32),
    Effect(&'p Statement<'a>),
    /// With `let`, `const` or `var`, if it has one.
    Bound(u32, Form<'p, 'a>, Option<VariableDeclarationKind>),
}

pub(super) type Items<'p, 'a> = Vec<Item<'p, 'a>>;

fn form_of<'p, 'a>(expression: &'p Expression<'a>) -> Form<'p, 'a> {
    match expression.get_inner_expression() {
        Expression::ClassExpression(class) => Form::Class(class),
        other => Form::Expression(other),
    }
}

impl<'a> Form<'_, 'a> {
    fn visit(&self, visitor: &mut impl VisitJs<'a>) {
        match self {
            Self::Expression(it) | Self::Taken { from: it, .. } => visitor.visit_expression(it),
            Self::Function(it) => visitor.visit_function(it, ScopeFlags::Function),
            Self::Class(it) => visitor.visit_class(it),
            Self::Declaration(it) => visitor.visit_declaration(it),
            Self::Declarator(it) => visitor.visit_variable_declarator(it),
            Self::Required(_) | Self::Undefined => {}
        }
    }
}

impl<'a> File<'a> {
    /// Declares all names first, since a function may use one that is declared after it.
    pub fn read_statements(&mut self, program: &Program<'a>) {
        self.declare_imports(program);
        for symbol in self.scoping.iter_bindings_in(self.scoping.root_scope_id()) {
            if self.scoping.symbol_flags(symbol).is_value() {
                self.reserve(self.scoping.symbol_name(symbol));
            }
        }
        let mut items = Vec::new();
        for statement in program.body.iter().filter(|it| !text::is_blank(it)) {
            self.declare(statement, &mut items);
        }
        for item in items {
            self.piece = TOP;
            match item {
                Item::Link(statement) => self.read_link(statement),
                Item::Star(request) => {
                    self.outline.stars.push(request);
                    self.outline.steps.push(Step::required(request));
                }
                Item::Effect(statement) => {
                    self.top.visit_statement(statement);
                    self.visit_statement(statement);
                    self.outline.steps.push(Step::Run(TOP));
                }
                Item::Bound(piece, form, keyword) => self.read_binding(piece, &form, keyword),
            }
        }
    }

    fn declare<'p>(&mut self, statement: &'p Statement<'a>, items: &mut Items<'p, 'a>) {
        self.statement = statement.span().start;
        match statement {
            Statement::ImportDeclaration(_)
            | Statement::ExportAllDeclaration(_)
            | Statement::ExportFromDeclaration(_)
            | Statement::ExportNamedDeclaration(_) => items.push(Item::Link(statement)),
            Statement::ExportDeclaration(it) => {
                for symbol in self.declare_names(&it.declaration, statement, items) {
                    self.export_symbol(self.scoping.symbol_name(symbol), symbol);
                }
            }
            Statement::ExportDefaultDeclaration(it) => {
                let (id, form) = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        (it.id.as_ref(), Form::Function(it))
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => {
                        (it.id.as_ref(), Form::Class(it))
                    }
                    other => (None, other.as_expression().map_or(Form::Undefined, form_of)),
                };
                let piece = match id {
                    Some(id) => self.bind_symbol(id, form, None, items),
                    None => self.bind_export("default", form, items),
                };
                self.export("default", Path::of(Root::Piece(piece)));
            }
            other => match other.as_declaration() {
                Some(declaration) => drop(self.declare_names(declaration, statement, items)),
                None if self.declare_exports(statement, items) => {}
                None => items.push(Item::Effect(statement)),
            },
        }
    }

    fn declare_names<'p>(
        &mut self,
        declaration: &'p Declaration<'a>,
        statement: &'p Statement<'a>,
        items: &mut Items<'p, 'a>,
    ) -> Vec<SymbolId> {
        let form = match declaration {
            Declaration::VariableDeclaration(it) => {
                if it.kind.is_using() {
                    items.push(Item::Effect(statement));
                } else {
                    it.declarations
                        .iter()
                        .for_each(|one| self.declare_variable(one, it.kind, items));
                }
                let names = it.declarations.iter().flat_map(|it| it.id.get_binding_identifiers());
                return names.map(BindingIdentifier::symbol_id).collect();
            }
            Declaration::FunctionDeclaration(it) => Form::Function(it),
            Declaration::ClassDeclaration(it) => Form::Class(it),
            Declaration::TSImportEqualsDeclaration(it) => match &it.module_reference {
                TSModuleReference::ExternalModuleReference(module) => {
                    // Only a compiler that makes CommonJS has a `require` that can load it.
                    self.doubts.push(module.expression.value.to_string());
                    Form::Required(self.request(&module.expression.value, Presence::Kept))
                }
                _ => Form::Declaration(declaration),
            },
            _ => Form::Declaration(declaration),
        };
        let id = match declaration {
            Declaration::TSNamespaceDeclaration(it) => Some(&it.id),
            other => other.id(),
        };
        match id {
            Some(id) => drop(self.bind_symbol(id, form, None, items)),
            None => items.push(Item::Effect(statement)),
        }
        id.iter().map(|it| it.symbol_id()).collect()
    }

    fn declare_variable<'p>(
        &mut self,
        declarator: &'p VariableDeclarator<'a>,
        keyword: VariableDeclarationKind,
        items: &mut Items<'p, 'a>,
    ) {
        let (keyword, value) = (Some(keyword), declarator.init.as_ref());
        if let BindingPattern::BindingIdentifier(id) = &declarator.id {
            self.bind_symbol(id, value.map_or(Form::Undefined, form_of), keyword, items);
        } else if let Some(from) = value
            && let Some(taken) = Self::destructured(&declarator.id)
            && self.chain(from).is_some()
            && taken.iter().all(|(id, _)| !self.names.contains_key(&id.symbol_id()))
        {
            for (id, key) in taken {
                self.bind_symbol(id, Form::Taken { from, key }, keyword, items);
            }
        } else {
            items.push(Item::Bound(TOP, Form::Declarator(declarator), keyword));
        }
    }

    /// A second declaration of a name, which replaces or extends the first, is an effect.
    fn bind_symbol<'p>(
        &mut self,
        id: &BindingIdentifier<'a>,
        form: Form<'p, 'a>,
        keyword: Option<VariableDeclarationKind>,
        items: &mut Items<'p, 'a>,
    ) -> u32 {
        let symbol = id.symbol_id();
        let mut piece = TOP;
        if self.names.contains_key(&symbol) {
            self.top.add(id.name.as_str());
        } else {
            self.reserve(&id.name);
            piece = self.add_binding(&id.name, &form, !self.scoping.symbol_is_mutated(symbol));
            self.names.insert(symbol, Path::of(Root::Piece(piece)));
        }
        items.push(Item::Bound(piece, form, keyword));
        piece
    }

    /// Makes a piece of an exported value that has no local name.
    fn bind_export<'p>(
        &mut self,
        name: &str,
        form: Form<'p, 'a>,
        items: &mut Items<'p, 'a>,
    ) -> u32 {
        let is_word = name.chars().all(|it| it.is_alphanumeric() || "_$".contains(it));
        let name = if is_word && !name.is_empty() && !self.is_taken(name) {
            self.unique(name)
        } else {
            self.unique(&format!("exports.{}", ids::spelled(name)))
        };
        let piece = self.add_binding(&name, &form, true);
        items.push(Item::Bound(piece, form, None));
        piece
    }

    pub fn export_value<'p>(
        &mut self,
        name: &str,
        value: &'p Expression<'a>,
        items: &mut Items<'p, 'a>,
    ) {
        let piece = self.bind_export(name, form_of(value), items);
        self.export(name, Path::of(Root::Piece(piece)));
    }

    fn add_binding(&mut self, name: &str, form: &Form<'_, 'a>, fixed: bool) -> u32 {
        let value = self.value_of(form);
        let suffix = if matches!(value, Value::Function { .. }) { ids::DECLARATION } else { "" };
        self.add_piece([name, suffix].concat(), Kind::Binding { value, fixed })
    }

    fn aliased(&mut self, form: &Form<'_, 'a>) -> Option<Chain> {
        match form {
            Form::Expression(it) => self.chain(it),
            Form::Taken { from, key } => Some(self.chain(from)?.member(key)),
            Form::Required(request) => Some(Chain::unnamed(Root::Request(*request))),
            _ => None,
        }
    }

    fn read_binding(
        &mut self,
        piece: u32,
        form: &Form<'_, 'a>,
        keyword: Option<VariableDeclarationKind>,
    ) {
        self.piece = piece;
        let keyword = keyword.map(|it| it as u8);
        let text = text::of(|text| {
            text.add(keyword);
            form.visit(text);
        });
        let alias = self.aliased(form);
        let mut needs = Needs::default();
        let inert = piece != TOP
            && !is_claimed_by_runners(self.current().name())
            && match &alias {
                Some(chain) => self.need(chain.clone(), Usage::Read, &mut needs),
                None => self.is_inert_form(form, &mut needs),
            };
        match (alias, &mut self.current().kind) {
            (Some(chain), Kind::Binding { value, fixed: true }) => {
                *value = Value::Alias(chain.path)
            }
            (Some(chain), _) => self.refer(chain, Usage::Read),
            (None, _) => {
                let start = match form {
                    Form::Expression(it) if it.is_function() => Some(it.span().start),
                    Form::Function(it) => Some(it.span.start),
                    _ => None,
                };
                let name = self.current().name().to_owned();
                self.hint = start.filter(|_| piece != TOP).map(|start| Hint::own(start, name));
                form.visit(self);
            }
        }
        if piece == TOP {
            self.top.add(text);
        } else {
            self.texts[piece as usize] = text;
        }
        self.outline.steps.extend(needs.loads.into_iter().map(Step::required));
        self.outline.steps.push(if inert {
            Step::Bind { piece, needs: needs.refs, timely: needs.timely }
        } else {
            Step::Run(piece)
        });
    }
}
