//! Import and export statements.

use oxc_ast::ast::*;
use oxc_semantic::SymbolId;
use oxc_span::GetSpan;
use testwake_ecosystem::hashing::hash;

use super::file::File;
use super::source;
use crate::analysis::facts::{Path, Presence, Root, Step};

/// What classic JSX calls, unless a pragma or the configuration names something else.
const FACTORIES: [&str; 4] = ["React", "h", "Fragment", "createElement"];

fn attributes(clause: Option<&WithClause<'_>>, phase: Option<ImportPhase>) -> u64 {
    let entries = clause.iter().flat_map(|it| &it.with_entries);
    let entries: Vec<_> = entries.map(|it| (it.key.as_arena_str(), it.value.value)).collect();
    let entries: Vec<_> = entries.iter().map(|it| (it.0.as_str(), it.1.as_str())).collect();
    if clause.is_none() && phase.is_none() {
        return 0;
    }
    hash(&(entries, clause.map(|it| it.keyword as u8), phase.map(|it| it as u8)))
}

impl File<'_> {
    /// Gives each imported name its path, and finds the names that JSX may call.
    pub fn declare_imports(&mut self, program: &Program<'_>) {
        for statement in &program.body {
            let Statement::ImportDeclaration(import) = statement else { continue };
            let module =
                Path::of(Root::Request(self.request(&import.source.value, Presence::Erased)));
            for specifier in import.specifiers.iter().flatten() {
                let path = imported(specifier).into_iter().fold(module.clone(), Path::member);
                self.names.insert(specifier.local().symbol_id(), path);
            }
        }
        if !self.source.contains("/>") && !self.source.contains("</") {
            return;
        }
        let pragmas = source::pragmas(program);
        for symbol in self.scoping.iter_bindings_in(self.scoping.root_scope_id()) {
            let (name, flags) =
                (self.scoping.symbol_name(symbol), self.scoping.symbol_flags(symbol));
            let in_pragma = |text: &&str| text.split([' ', '.', '*', '\n']).any(|it| it == name);
            let unexplained = flags.is_import() && self.scoping.symbol_is_unused(symbol);
            if !flags.is_type_import()
                && (FACTORIES.contains(&name) || unexplained || pragmas.iter().any(in_pragma))
            {
                self.factories.push(symbol);
            }
        }
        self.factories.sort_unstable();
    }

    fn is_used_as_value(&self, symbol: SymbolId) -> bool {
        !self.scoping.symbol_flags(symbol).is_type_import()
            && (self.factories.contains(&symbol)
                || self.scoping.get_resolved_references(symbol).any(|it| it.is_value()))
    }

    /// Adds the step that loads a module, and returns the path of its exports.
    fn load(
        &mut self,
        from: &str,
        presence: Presence,
        names: Vec<String>,
        attributes: u64,
    ) -> Path {
        let request = self.request(from, presence);
        if presence != Presence::Erased {
            self.outline.steps.push(Step::Load { request, presence, names, attributes });
        }
        Path::of(Root::Request(request))
    }

    fn presence(&self, kind: ImportOrExportKind, used: bool) -> Presence {
        match kind {
            ImportOrExportKind::Type => Presence::Erased,
            ImportOrExportKind::Value if used || !self.typescript => Presence::Kept,
            ImportOrExportKind::Value => Presence::Unused,
        }
    }

    /// Reads a statement that only imports or exports.
    pub fn read_link(&mut self, statement: &Statement<'_>) {
        self.statement = statement.span().start;
        match statement {
            Statement::ImportDeclaration(it) => {
                let specifiers = || it.specifiers.iter().flatten();
                let used = it.specifiers.is_none()
                    || specifiers().any(|it| self.is_used_as_value(it.local().symbol_id()));
                let is_value = |it: &&ImportDeclarationSpecifier<'_>| {
                    !self.scoping.symbol_flags(it.local().symbol_id()).is_type_import()
                };
                let names = specifiers().filter(is_value).filter_map(imported).map(str::to_owned);
                let names = names.collect();
                let attributes = attributes(it.with_clause.as_deref(), it.phase);
                self.load(&it.source.value, self.presence(it.import_kind, used), names, attributes);
            }
            Statement::ExportFromDeclaration(it) => {
                let values = it.specifiers.iter().filter(|it| it.export_kind.is_value());
                let values: Vec<_> = values.filter(|_| it.export_kind.is_value()).collect();
                let names = values.iter().map(|it| it.local.name().to_string()).collect();
                let presence = self.presence(it.export_kind, !values.is_empty());
                let attributes = attributes(it.with_clause.as_deref(), None);
                let module = self.load(&it.source.value, presence, names, attributes);
                for value in values {
                    self.export(&value.exported.name(), module.clone().member(&value.local.name()));
                }
            }
            Statement::ExportAllDeclaration(it) => {
                let presence = self.presence(it.export_kind, true);
                let attributes = attributes(it.with_clause.as_deref(), None);
                let module = self.load(&it.source.value, presence, Vec::new(), attributes);
                match (&it.exported, module.root) {
                    _ if presence == Presence::Erased => {}
                    (None, Root::Request(request)) => {
                        self.outline.stars.push(request);
                        self.export_places.push((self.statement, it.source.value.to_string()));
                    }
                    (name, _) => name.iter().for_each(|it| self.export(&it.name(), module.clone())),
                }
            }
            Statement::ExportNamedDeclaration(it) => {
                it.specifiers.iter().for_each(|one| self.export_listed(one, it.export_kind));
            }
            _ => {}
        }
    }

    fn export_listed(&mut self, specifier: &ExportSpecifier<'_>, kind: ImportOrExportKind) {
        let ModuleExportName::IdentifierReference(local) = &specifier.local else { return };
        match self.symbol(local) {
            None => self.doubts.push(local.name.to_string()),
            Some(symbol) if kind.is_value() && specifier.export_kind.is_value() => {
                self.export_symbol(&specifier.exported.name(), symbol);
                if let Some(Path { root: Root::Piece(piece), .. }) = self.names.get(&symbol) {
                    self.listed.push(*piece);
                }
            }
            Some(_) => {}
        }
    }

    pub fn finish_exports(&mut self) {
        // TypeScript's code reads an `export const` from the exports, where a spy may have replaced it.
        for piece in std::mem::take(&mut self.listed) {
            let text = &mut self.texts[piece as usize];
            *text = hash(&(*text, "listed"));
        }
        self.export_places.sort_by_key(|it| it.0);
        self.outline.export_order =
            hash(&Vec::from_iter(self.export_places.iter().map(|it| &it.1)));
        let exports = &mut self.outline.exports;
        exports.sort_by(|a, b| a.0.cmp(&b.0));
        let repeated = exports.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        self.doubts.extend(repeated.map(|pair| pair[0].0.clone()));
        exports.dedup();
    }

    pub fn export_symbol(&mut self, name: &str, symbol: SymbolId) {
        let flags = self.scoping.symbol_flags(symbol);
        if (flags.is_value() || flags.is_import())
            && !flags.is_type_import()
            && let Some(chain) = self.named(symbol)
        {
            self.export(name, chain.path);
        }
    }

    pub fn export(&mut self, name: &str, path: Path) {
        self.outline.exports.push((name.to_owned(), path));
        self.export_places.push((self.statement, name.to_owned()));
    }
}

/// The exported name that a specifier takes, or `None` for the namespace.
fn imported<'a>(specifier: &ImportDeclarationSpecifier<'a>) -> Option<&'a str> {
    match specifier {
        ImportDeclarationSpecifier::ImportSpecifier(it) => Some(it.imported.name().as_str()),
        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
    }
}
