//! Walks the code of one piece, and notes each name that it uses and how.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::keeping::{Habits, Slot};
use super::names::{self, Place};
use super::scope::{Local, Scope};
use super::source::Lines;
use crate::python::facts::{Facts, Function, Kind, Piece, Ref, Reflection, Root, Usage};
use crate::python::vocabulary;

/// How far `a = b; b = c` is followed.
const ALIAS_DEPTH: u8 = 3;

pub(super) struct Uses<'a, 'f> {
    facts: &'f mut Facts,
    lines: &'f Lines,
    pub refs: Vec<Ref>,
    lazy_imports: Vec<u32>,
    reflection: Reflection,
    /// Each with the index in `habits` of the `def` that it is in.
    scopes: Vec<(Scope<'a>, Option<usize>)>,
    /// One for each `def`, in the order of their starts.
    pub habits: Vec<Habits<'a>>,
    /// The first parameter of the method that is being walked.
    pub receiver: Option<&'a str>,
    /// Whether something that the code reads can get out other than by a write to a global.
    pub leaks: bool,
    /// Whether what is being read can decide a branch.
    testing: bool,
    /// Whether the code is in a class within the piece, where annotations make fields.
    in_class: bool,
    /// The names in `return` statements.
    returned: Vec<&'a str>,
}

impl<'a, 'f> Uses<'a, 'f> {
    pub fn new(facts: &'f mut Facts, lines: &'f Lines) -> Self {
        Self {
            facts,
            lines,
            refs: Vec::new(),
            lazy_imports: Vec::new(),
            reflection: Reflection::default(),
            scopes: Vec::new(),
            habits: Vec::new(),
            receiver: None,
            leaks: false,
            testing: false,
            in_class: false,
            returned: Vec::new(),
        }
    }

    pub fn into_piece(mut self, symbol: &str, kind: Kind, text: u64, lines: (u32, u32)) -> Piece {
        self.refs.sort_unstable();
        self.refs.dedup();
        let Self { refs, lazy_imports, reflection, .. } = self;
        let symbol = symbol.to_owned();
        Piece {
            symbol,
            kind,
            text,
            lines,
            refs,
            lazy_imports,
            guard: None,
            fallible: true,
            reflection,
        }
    }

    pub fn body(&mut self, function: &'a ast::StmtFunctionDef) {
        let line = self.lines.at(function.start());
        let function_facts = Function { line, ..Function::default() };
        let number = self.habits.len();
        self.habits.push(Habits {
            name: &function.name,
            function: function_facts,
            ..Habits::default()
        });
        let imports = &mut self.facts.imports;
        let scope = Scope::of_function(Some(&function.parameters), &function.body, imports);
        self.lazy_imports.extend(&scope.imports);
        self.scopes.push((scope, Some(number)));
        let testing = std::mem::take(&mut self.testing);
        self.visit_body(&function.body);
        self.testing = testing;
        self.scopes.pop();
        for nested in &mut self.habits[number + 1..] {
            nested.escapes |= self.returned.contains(&nested.name);
        }
    }

    /// A function's decorators, defaults and annotations.
    pub fn declaration(&mut self, function: &'a ast::StmtFunctionDef, types: Option<Usage>) {
        function.decorator_list.iter().for_each(|it| self.visit_decorator(it));
        for parameter in function.parameters.iter() {
            parameter.default().into_iter().for_each(|default| self.visit_expr(default));
        }
        let annotations = function.parameters.iter().filter_map(|it| it.annotation());
        if let Some(usage) = types {
            annotations.chain(function.returns.as_deref()).for_each(|it| self.mention(it, usage));
        }
    }

    /// A class's decorators, bases and keywords.
    pub fn class_head(&mut self, class: &'a ast::StmtClassDef) {
        class.decorator_list.iter().for_each(|it| self.visit_decorator(it));
        for base in class.bases() {
            self.used_as(base.as_subscript_expr().map_or(base, |it| &it.value), Usage::Subclass);
            base.as_subscript_expr()
                .into_iter()
                .for_each(|it| self.mention(&it.slice, Usage::Name));
        }
        for keyword in class.keywords() {
            match keyword.arg.as_deref() {
                Some("metaclass") => self.used_as(&keyword.value, Usage::Metaclass),
                _ => self.visit_expr(&keyword.value),
            }
        }
    }

    /// Notes the names in a type or a tuple of types, quoted ones too.
    pub fn mention(&mut self, expr: &'a Expr, usage: Usage) {
        match expr {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|it| self.mention(it, usage));
            }
            Expr::Subscript(ast::ExprSubscript { value: left, slice: right, .. })
            | Expr::BinOp(ast::ExprBinOp { left, right, .. }) => {
                self.mention(left, usage);
                self.mention(right, usage);
            }
            Expr::StringLiteral(text) if usage == Usage::Name => {
                let words =
                    text.value.to_str().split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
                for word in words.filter(|word| word.split('.').all(names::is_identifier)) {
                    self.emit(&word.split('.').collect::<Vec<_>>(), usage);
                }
            }
            _ => self.used_as(expr, usage),
        }
    }

    /// The target of an assignment or of `del`.
    pub fn target(&mut self, target: &'a Expr) {
        match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|it| self.target(it));
            }
            Expr::Starred(it) => self.target(&it.value),
            Expr::Name(name) => self.rebind(&name.id),
            _ => self.write(target, names::place(target), Usage::Store),
        }
    }

    fn used_as(&mut self, expr: &'a Expr, usage: Usage) {
        match names::dotted(expr) {
            Some(parts) => self.read(&parts, usage),
            None => self.visit_expr(expr),
        }
    }

    fn at_import(&self) -> bool {
        self.current().is_none()
    }

    fn current(&self) -> Option<usize> {
        self.scopes.last().and_then(|(_, def)| *def)
    }

    fn habit(&mut self, note: impl FnOnce(&mut Habits<'a>)) {
        if let Some(def) = self.current() {
            note(&mut self.habits[def]);
        }
    }

    /// The local that `name` means, with the `def` that binds it; `None` for a global.
    fn local(&self, name: &str) -> Option<(&Local<'a>, Option<usize>)> {
        let mut bound =
            self.scopes.iter().rev().filter_map(|(it, def)| Some((it.locals.get(name)?, *def)));
        bound.find(|(local, _)| !local.outer).filter(|(local, _)| !local.global)
    }

    fn push(&mut self, root: Root, parts: &[&str], usage: Usage) {
        self.refs.push(Ref { root, path: parts.join("."), usage });
    }

    /// Notes a reference if `parts` starts at a global or an import, and says whether it does.
    fn emit(&mut self, parts: &[&str], usage: Usage) -> bool {
        let Some((local, _)) = self.local(parts[0]) else {
            self.push(Root::Global, parts, usage);
            return true;
        };
        let imports = local.imports.clone();
        imports.iter().for_each(|&import| self.push(Root::Import(import), &parts[1..], usage));
        !imports.is_empty()
    }

    /// Where `parts` starts, if that is at the method's class or instance, and the rest of it.
    fn own<'p>(&self, parts: &'p [&'a str]) -> Option<(Root, &'p [&'a str])> {
        match parts {
            [first, ..] if Some(*first) != self.receiver => None,
            [_, "__class__", rest @ ..] => Some((Root::Class, rest)),
            [first, rest @ ..] if vocabulary::names_a_class(first) => Some((Root::Class, rest)),
            [_, rest @ ..] => Some((Root::Instance, rest)),
            [] => None,
        }
    }

    fn slot(&self, parts: &[&'a str]) -> Option<Slot<'a>> {
        let (local, def) = self.local(parts[0])?;
        if local.lasting_default {
            Some(Slot::Lasting)
        } else if def != self.current() {
            Some(Slot::Closure(parts[0]))
        } else {
            let attribute = parts.get(1).copied().filter(|&name| name != "__dict__");
            local.parameter.then(|| Slot::Parameter(parts[0], attribute.unwrap_or_default()))
        }
    }

    /// `place`, and what it is when its first name is a local that holds something else.
    fn aliases(&self, place: Place<'a>, depth: u8) -> Vec<Place<'a>> {
        let mut all = Vec::new();
        let holds = self.local(place.parts[0]).map(|(local, _)| &local.holds[..]);
        for held in holds.unwrap_or_default().iter().take(if depth == 0 { 0 } else { 4 }) {
            let mut joined = held.clone();
            if held.exact {
                joined.parts.extend(&place.parts[1..]);
                (joined.exact, joined.result) = (place.exact, place.result);
            }
            all.extend(self.aliases(joined, depth - 1));
        }
        all.push(place);
        all
    }

    fn read(&mut self, parts: &[&'a str], usage: Usage) {
        let named = self.emit(parts, usage);
        parts[1..].iter().for_each(|name| self.attribute(name, named));
        if self.testing {
            self.test(Place { parts: parts.to_vec(), result: false, exact: true });
        }
    }

    fn attribute(&mut self, name: &str, of_named: bool) {
        match name {
            "__doc__" if !of_named => self.facts.reads_docstrings = true,
            "f_lineno" | "tb_lineno" | "co_firstlineno" => self.reflection.line_numbers = true,
            "f_globals" | "__globals__" | "modules" => self.reflection.own_names = true,
            _ => {}
        }
    }

    fn test(&mut self, place: Place<'a>) {
        for Place { parts, .. } in self.aliases(place, ALIAS_DEPTH) {
            if !self.emit(&parts, Usage::Test)
                && let Some((root, rest)) = self.own(&parts)
            {
                self.push(root, &rest[..rest.len().min(1)], Usage::Test);
            }
            if let Some(slot) = self.slot(&parts) {
                // `self.get(key)` tests the receiver's items.
                let items = self.slot(&parts[..1]).filter(|_| parts[1..] == ["get"]);
                self.habit(|it| it.tests.extend([slot].into_iter().chain(items)));
            }
        }
    }

    fn rebind(&mut self, name: &'a str) {
        let declared = self.scopes.last().and_then(|(scope, _)| scope.locals.get(name));
        let (global, outer) = declared.map_or((false, false), |it| (it.global, it.outer));
        if global {
            self.push(Root::Global, &[name], Usage::Store);
            self.habit(|it| it.function.writes_globals = true);
        } else if outer {
            self.leaks = true;
            self.habit(|it| it.fills.push(Slot::Closure(name)));
        }
    }

    /// A store into, or mutation of, `place`, which `expr` spells. Writing is not reading.
    fn write(&mut self, expr: &'a Expr, place: Option<Place<'a>>, usage: Usage) {
        self.inside(expr);
        let mut global = false;
        for place in place.map(|it| self.aliases(it, ALIAS_DEPTH)).unwrap_or_default() {
            let usage = match usage {
                _ if place.result => Usage::MutateResult,
                Usage::Store if !place.exact => Usage::StoreItem,
                usage => usage,
            };
            if place.parts == ["globals"] {
                self.habit(|it| it.fills.push(Slot::Lasting));
            } else if self.emit(&place.parts, usage) || self.write_own(&place.parts, usage) {
                global = true;
                self.habit(|it| it.function.writes_globals = true);
            }
            if let Some(slot) = self.slot(&place.parts).filter(|_| !place.result) {
                self.leaks = true;
                self.habit(|it| it.fills.push(slot));
            }
        }
        self.leaks |= !global;
    }

    fn write_own(&mut self, parts: &[&'a str], usage: Usage) -> bool {
        let Some((root, rest)) = self.own(parts) else { return false };
        let assigns = usage == Usage::Store && rest.len() == 1 || rest.is_empty();
        let setting_up = self
            .habits
            .first()
            .is_some_and(|it| vocabulary::initialises(it.name) && it.name != "__new__");
        if assigns && (root == Root::Instance || setting_up) {
            return false;
        }
        self.push(root, &rest[..rest.len().min(1)], usage);
        true
    }

    /// Visits the subscripts and calls of a place, and not the names that lead to it.
    fn inside(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(_) => {}
            Expr::Attribute(it) => self.inside(&it.value),
            Expr::Subscript(it) => {
                self.inside(&it.value);
                self.visit_expr(&it.slice);
            }
            _ => self.visit_expr(expr),
        }
    }

    fn tested(&mut self, visit: impl FnOnce(&mut Self)) {
        let testing = std::mem::replace(&mut self.testing, true);
        visit(self);
        self.testing = testing;
    }

    fn branch(&mut self, visit: impl FnOnce(&mut Self)) {
        self.habit(|it| it.function.branches = true);
        self.tested(visit);
    }

    fn call(&mut self, call: &'a ast::ExprCall, usage: Usage, dropped: bool) {
        let name = names::last_name(&call.func);
        let method = call.func.as_attribute_expr();
        let mut arguments = &call.arguments.args[..];
        let mut only_writes = false;
        match (name, arguments) {
            (
                "getattr" | "hasattr" | "setattr" | "__setattr__" | "delattr" | "object",
                [object, key, ..],
            ) => {
                let stores =
                    name.ends_with("etattr__") || method.is_none() && !name.starts_with(['g', 'h']);
                if self.named_attribute(object, names::string(key), stores) {
                    arguments = &arguments[1..];
                }
                only_writes = stores;
            }
            ("isinstance" | "issubclass", [object, types]) => {
                self.visit_expr(object);
                self.mention(types, Usage::Name);
                arguments = &[];
            }
            ("eval" | "exec", [_]) | ("globals" | "vars" | "dir", []) if method.is_none() => {
                self.reflection.own_names = true;
            }
            ("locals", []) => self.reflection.own_names |= self.at_import(),
            ("getdoc", _) => self.facts.reads_docstrings = true,
            _ => {}
        }
        match method {
            Some(it) if name == "__subclasses__" => self.subclasses(&it.value),
            Some(it) if vocabulary::mutates(name) => {
                self.write(&it.value, names::place(&it.value), Usage::Mutate);
                only_writes = true;
                if name.ends_with("setdefault") || name == "get_or_set" {
                    self.branch(|this| {
                        names::place(&it.value).into_iter().for_each(|it| this.test(it))
                    });
                }
            }
            _ => {}
        }
        self.leaks |= dropped && !only_writes;
        self.callee(call, usage, dropped, only_writes && dropped);
        let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
        for argument in arguments.iter().chain(keywords) {
            self.visit_expr(argument);
            if let (true, Some(parts)) = (self.at_import(), names::dotted(argument)) {
                self.pass(&call.func, &parts, dropped);
            }
        }
    }

    fn callee(&mut self, call: &'a ast::ExprCall, usage: Usage, dropped: bool, only_writes: bool) {
        let Some(parts) = names::dotted(&call.func) else {
            return match &*call.func {
                // `lru_cache()(f)` and `app.route("/")(f)` decorate.
                Expr::Call(inner) if self.at_import() => self.call(inner, Usage::Decorate, false),
                other => self.visit_expr(other),
            };
        };
        // `module.register(x)` looks like a mutation and is a call, which linking tells apart.
        if !only_writes {
            self.read(&parts, usage);
        }
        let touches = usage == Usage::Decorate || !vocabulary::only_reads(parts[parts.len() - 1]);
        if only_writes || touches && (dropped || self.at_import()) {
            self.emit(&parts, if dropped { Usage::Touch } else { Usage::TouchForValue });
        }
        if let Some((local, def)) = self.local(parts[0]).filter(|(it, _)| it.imports.is_empty()) {
            let wraps = local.parameter && def != self.current();
            self.leaks |= parts.len() == 1;
            self.habit(|it| it.function.wraps |= wraps && parts.len() == 1);
            if let Some((_, &[method])) = self.own(&parts) {
                self.habit(|it| it.own_calls.push(method));
            }
        }
    }

    /// An argument of a call at import. The path names the callee too, which linking must judge.
    fn pass(&mut self, callee: &'a Expr, argument: &[&str], dropped: bool) {
        if self.local(argument[0]).is_none() {
            let callee = names::dotted(callee).filter(|_| !dropped).unwrap_or_default();
            let path = format!("{} {}", argument.join("."), callee.join("."));
            self.refs.push(Ref { root: Root::Global, path, usage: Usage::Pass });
        }
    }

    /// `getattr(object, key)` and its kin. Says whether `object` needs no further visit.
    fn named_attribute(&mut self, object: &'a Expr, key: Option<&'a str>, stores: bool) -> bool {
        let key = key.filter(|key| names::is_identifier(key));
        let place = names::place(object).map(|place| place.attribute(key));
        if stores {
            self.write(object, place, Usage::Store);
            return true;
        }
        match place {
            Some(place) if place.exact && names::dotted(object).is_some() => {
                self.read(&place.parts, Usage::Name);
                true
            }
            _ => false,
        }
    }

    fn subclasses(&mut self, class: &'a Expr) {
        let parts = names::dotted(class).unwrap_or_default();
        if self.own(&parts).is_some() {
            self.push(Root::Class, &[], Usage::Subclasses);
        } else if parts.is_empty() || !self.emit(&parts, Usage::Subclasses) {
            self.reflection.any_subclasses = true;
        }
    }

    fn comprehension(
        &mut self,
        generators: &'a [ast::Comprehension],
        results: &[Option<&'a Expr>],
    ) {
        generators.iter().take(1).for_each(|first| self.visit_expr(&first.iter));
        self.scopes
            .push((Scope::of_targets(generators.iter().map(|it| &it.target)), self.current()));
        generators.iter().skip(1).for_each(|later| self.visit_expr(&later.iter));
        let tests = generators.iter().flat_map(|it| &it.ifs);
        tests.chain(results.iter().flatten().copied()).for_each(|it| self.visit_expr(it));
        self.scopes.pop();
    }

    fn returns(&mut self, value: &'a Expr) {
        self.leaks |= !value.is_none_literal_expr();
        let passed = value.as_call_expr().map_or(&[][..], |call| &call.arguments.args);
        let listed = value.as_tuple_expr().map_or(&[][..], |tuple| &tuple.elts);
        let handed_out = passed.iter().chain(listed).chain([value]).filter_map(Expr::as_name_expr);
        self.returned.extend(handed_out.map(|name| name.id.as_str()));
        if let Some(place) = names::place(value).filter(|place| !place.result)
            && !self.emit(&place.parts, Usage::Return)
            && let Some((Root::Class, [attribute, ..])) = self.own(&place.parts)
        {
            self.push(Root::Class, &[attribute], Usage::Return);
        }
        // A getter's result is there for its caller to test.
        self.tested(|this| this.visit_expr(value));
    }
}

impl<'a> Visitor<'a> for Uses<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                self.declaration(function, Some(Usage::Name));
                self.body(function);
            }
            Stmt::ClassDef(class) => {
                self.class_head(class);
                let outer = std::mem::replace(&mut self.in_class, true);
                self.visit_body(&class.body);
                self.in_class = outer;
            }
            Stmt::Assign(it) => {
                it.targets.iter().for_each(|target| self.target(target));
                self.tested(|this| this.visit_expr(&it.value));
            }
            Stmt::AnnAssign(it) => {
                if self.at_import() || self.in_class {
                    self.mention(&it.annotation, Usage::Name);
                }
                if let Some(value) = &it.value {
                    self.target(&it.target);
                    self.tested(|this| this.visit_expr(value));
                }
            }
            Stmt::AugAssign(it) => {
                // A counter is no cache, so this does not count as filling anything.
                let before = self.current().map(|def| self.habits[def].fills.len());
                self.target(&it.target);
                self.habit(|habits| habits.fills.truncate(before.unwrap_or_default()));
                self.used_as(&it.target, Usage::Name);
                self.visit_expr(&it.value);
            }
            Stmt::Expr(it) => match it.value.as_await_expr().map_or(&*it.value, |it| &it.value) {
                Expr::Call(call) => self.call(call, Usage::Call, true),
                other => self.visit_expr(other),
            },
            Stmt::Return(it) => it.value.iter().for_each(|value| self.returns(value)),
            Stmt::If(it) => {
                self.branch(|this| this.visit_expr(&it.test));
                self.visit_body(&it.body);
                for clause in &it.elif_else_clauses {
                    clause.test.iter().for_each(|test| self.branch(|this| this.visit_expr(test)));
                    self.visit_body(&clause.body);
                }
            }
            Stmt::Try(it) if !it.handlers.is_empty() => {
                self.branch(|this| this.visit_body(&it.body));
                for ast::ExceptHandler::ExceptHandler(handler) in &it.handlers {
                    handler.type_.iter().for_each(|types| self.mention(types, Usage::Name));
                    self.visit_body(&handler.body);
                }
                self.visit_body(&it.orelse);
                self.visit_body(&it.finalbody);
            }
            Stmt::With(it)
                if it.items.iter().any(|it| names::last_name(&it.context_expr) == "suppress") =>
            {
                self.branch(|this| visitor::walk_stmt(this, statement));
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for (name, import) in names::imports(statement, true) {
                    self.rebind(name);
                    // No scope of ours holds an import in a class body or a main block.
                    if self.at_import() {
                        let number = self.facts.imports.len() as u32;
                        self.facts.imports.push(import);
                        self.lazy_imports.push(number);
                        self.push(Root::Import(number), &[], Usage::Read);
                    }
                }
            }
            _ => {
                self.leaks |= matches!(statement, Stmt::Raise(_) | Stmt::Assert(_));
                visitor::walk_stmt(self, statement);
            }
        }
    }

    fn visit_decorator(&mut self, decorator: &'a ast::Decorator) {
        match &decorator.expression {
            Expr::Call(call) => self.call(call, Usage::Decorate, false),
            other => {
                self.used_as(other, Usage::Decorate);
                names::dotted(other)
                    .into_iter()
                    .for_each(|it| _ = self.emit(&it, Usage::TouchForValue));
            }
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(ast::ExprName { ctx, .. })
            | Expr::Attribute(ast::ExprAttribute { ctx, .. })
            | Expr::Subscript(ast::ExprSubscript { ctx, .. })
                if !ctx.is_load() =>
            {
                self.target(expr);
            }
            Expr::Name(_) | Expr::Attribute(_) => match names::dotted(expr) {
                Some(parts) => {
                    self.read(&parts, if self.at_import() { Usage::Name } else { Usage::Read })
                }
                None => {
                    self.attribute(names::last_name(expr), false);
                    if let Some(place) = names::place(expr).filter(|_| self.testing) {
                        self.test(place);
                    }
                    visitor::walk_expr(self, expr);
                }
            },
            Expr::Call(call) => self.call(call, Usage::Call, false),
            Expr::StringLiteral(text) => {
                let text = text.value.to_str();
                if text.len() < 200
                    && text.contains(['.', ':'])
                    && text.split(['.', ':']).all(names::is_identifier)
                {
                    self.push(Root::Text, &[&text.replace(':', ".")], Usage::Name);
                }
            }
            Expr::BoolOp(_) | Expr::If(_) => self.branch(|this| visitor::walk_expr(this, expr)),
            Expr::Lambda(it) => {
                let parameters = it.parameters.as_deref();
                let defaults = parameters.into_iter().flat_map(|all| all.iter());
                defaults.filter_map(|it| it.default()).for_each(|default| self.visit_expr(default));
                self.scopes
                    .push((Scope::of_function(parameters, &[], &mut Vec::new()), self.current()));
                self.visit_expr(&it.body);
                self.scopes.pop();
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, &[Some(elt)]);
            }
            Expr::DictComp(it) => {
                self.comprehension(&it.generators, &[it.key.as_deref(), Some(&it.value)])
            }
            _ => {
                self.leaks |= matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_));
                visitor::walk_expr(self, expr);
            }
        }
    }
}
