//! The pieces of functions and classes.

use std::borrow::Cow;

use ruff_python_ast::comparable::{
    ComparableArguments, ComparableDecorator, ComparableExpr, ComparableParameters, ComparableStmt,
    ComparableTypeParams,
};
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::keeping::Accesses;
use super::names;
use super::origins::Origins;
use super::source::hash;
use super::statements::Extractor;
use super::uses::Uses;
use crate::analysis::facts::{Body, Class, Declaration, Function, Kind, Piece, Usage};
use crate::analysis::{ids, vocabulary};

/// A function's body piece, whose caches can be judged once its class's other methods are known.
struct Method<'a> {
    piece: usize,
    receiver: Option<&'a str>,
    accesses: Vec<Accesses<'a>>,
}

/// A method, as its class's outline lists it.
struct Member<'a> {
    symbol: String,
    definition: &'a ast::StmtFunctionDef,
    is_test: bool,
}

/// What a class's shape is made of, nested classes included.
#[derive(Default)]
struct Outline<'a> {
    heads: Vec<&'a ast::StmtClassDef>,
    statements: Vec<&'a Stmt>,
    methods: Vec<Member<'a>>,
    /// The hash of each part that counts, in order.
    texts: Vec<u64>,
    /// Those that count apart. The tracer says who reads them.
    docstrings: Vec<&'a str>,
}

fn decorators(list: &[ast::Decorator]) -> Vec<ComparableDecorator<'_>> {
    list.iter().map(Into::into).collect()
}

fn annotations(function: &ast::StmtFunctionDef) -> impl Iterator<Item = &Expr> {
    let parameters = function.parameters.iter().filter_map(|parameter| parameter.annotation());
    parameters.chain(function.returns.as_deref())
}

/// The target and the value of an assignment.
fn assignment(statement: &Stmt) -> Option<(&Expr, &Expr)> {
    match statement {
        Stmt::Assign(it) => Some((it.targets.first()?, &it.value)),
        Stmt::AnnAssign(it) => Some((&it.target, it.value.as_deref()?)),
        _ => None,
    }
}

fn is_test_class(class: &ast::StmtClassDef) -> bool {
    class.name.starts_with("Test")
        || class.bases().iter().any(|base| names::last_name(base).contains("TestCase"))
}

/// The interpreter itself reads a class's docstring: it takes a signature from one that has `--` on a
/// line, and refuses one with half a surrogate pair, which the parser has replaced.
fn is_only_prose(docstring: &str) -> bool {
    !docstring.contains(char::REPLACEMENT_CHARACTER)
        && !docstring.lines().any(|line| line.trim() == "--")
}

impl<'a> Outline<'a> {
    fn add(&mut self, class: &'a ast::StmtClassDef, symbol: &str) {
        self.heads.push(class);
        let docstring = names::docstring(&class.body).filter(|text| is_only_prose(text));
        self.docstrings.extend(docstring);
        self.texts.push(hash(&(
            symbol,
            docstring.is_some(),
            decorators(&class.decorator_list),
            class.arguments.as_ref().map(ComparableArguments::from),
            class.type_params.as_ref().map(ComparableTypeParams::from),
        )));
        for statement in &class.body[usize::from(docstring.is_some())..] {
            match statement {
                Stmt::ClassDef(inner) => self.add(inner, &format!("{symbol}.{}", inner.name)),
                Stmt::FunctionDef(method) => {
                    let test = method.name.starts_with("test") && is_test_class(class);
                    let symbol = format!("{symbol}.{}", method.name);
                    if !test {
                        // A mock of the class has a coroutine for each one here.
                        let outside = (method.is_async, decorators(&method.decorator_list));
                        self.texts.push(hash(&(&symbol, outside)));
                    }
                    self.methods.push(Member { symbol, definition: method, is_test: test });
                }
                Stmt::Pass(_) => {}
                other => {
                    self.texts.push(hash(&(symbol, ComparableStmt::from(other))));
                    self.statements.push(other);
                }
            }
        }
    }

    fn containers(&self) -> Vec<String> {
        let assignments = self.statements.iter().copied().filter_map(assignment);
        let containers = assignments.filter(|(_, value)| names::is_container(value));
        // An attribute that `__init__` assigns is each instance's own.
        let setup = self
            .methods
            .iter()
            .filter(|method| method.definition.name.as_str() == "__init__")
            .flat_map(|method| &method.definition.body);
        let own: Vec<&str> = setup
            .filter_map(assignment)
            .filter(|(target, _)| target.is_attribute_expr())
            .map(|(target, _)| names::last_name(target))
            .collect();
        let shared =
            containers.map(|(target, _)| names::last_name(target)).filter(|it| !own.contains(it));
        shared.map(str::to_owned).collect()
    }
}

/// The parameters with each literal default blanked, and those defaults. Such a value matters only
/// to a call or to reflection, so it counts with the body, and whoever merely holds the function
/// is spared.
fn without_literals(parameters: &ast::Parameters) -> (Cow<'_, ast::Parameters>, Vec<Expr>) {
    let (mut parameters, mut literals) = (Cow::Borrowed(parameters), Vec::new());
    if parameters.iter().any(|it| it.default().is_some()) {
        let ast::Parameters { posonlyargs, args, kwonlyargs, .. } = parameters.to_mut();
        let all = posonlyargs.iter_mut().chain(args).chain(kwonlyargs);
        for default in
            all.filter_map(|it| it.default.as_deref_mut()).filter(|it| names::is_literal(it))
        {
            literals.push(std::mem::replace(default, Expr::NoneLiteral(Default::default())));
        }
    }
    (parameters, literals)
}

fn describe(function: &ast::StmtFunctionDef, origins: &Origins) -> Declaration {
    let mut declaration = Declaration::default();
    for decorator in function.decorator_list.iter().map(|it| &it.expression) {
        let (name, full_name) = (names::last_name(decorator), origins.full_name(decorator));
        // `@size.setter`, below the property that it completes.
        let is_accessor = names::dotted(decorator).is_some_and(
            |parts| matches!(parts[..], [own, "setter" | "deleter"] if own == function.name.as_str()),
        );
        declaration.temporary |= vocabulary::is_context_manager(&full_name);
        declaration.decorated |= !is_accessor && !vocabulary::is_plain_decorator(&full_name);
        declaration.only_for_pytest |= vocabulary::is_pytest_fixture(&full_name);
        if declaration.only_for_pytest || name.contains("fixture") {
            let keyword = |key| Some(&decorator.as_call_expr()?.arguments.find_keyword(key)?.value);
            let given = keyword("name").and_then(names::string);
            declaration.fixture = Some(given.unwrap_or(&function.name).to_owned());
            declaration.autouse = keyword("autouse")
                .is_some_and(|value| !matches!(value, Expr::BooleanLiteral(it) if !it.value));
        }
    }
    declaration
}

impl Extractor<'_> {
    pub(super) fn function(&mut self, function: &ast::StmtFunctionDef) {
        let method = self.define(function, &function.name, None, false);
        self.judge_caches(vec![method]);
    }

    pub(super) fn class(&mut self, class: &ast::StmtClassDef) {
        let mut outline = Outline::default();
        outline.add(class, &class.name);
        let mut uses = Uses::new(&mut self.facts, self.lines);
        outline.heads.iter().for_each(|head| uses.class_head(head));
        outline.statements.iter().for_each(|statement| uses.visit_stmt(statement));
        let tests = outline.methods.iter().filter(|method| method.is_test);
        let test_methods = hash(&Vec::from_iter(tests.map(|method| &method.symbol)));
        let shape = Class { containers: outline.containers(), test_methods };
        let (text, lines) = (hash(&outline.texts), self.lines.span(class));
        let piece = uses.into_piece(&class.name, Kind::Class(shape), text, lines);
        self.add(piece);
        if !outline.docstrings.is_empty() {
            self.add_docstring(&class.name, hash(&outline.docstrings));
        }
        // The name is not bound until its methods have been defined.
        let is_bound = self.bound.remove(class.name.as_str());
        let methods = (outline.methods.iter())
            .map(|method| {
                self.define(method.definition, &method.symbol, Some(&class.name), method.is_test)
            })
            .collect();
        self.judge_caches(methods);
        self.bound.extend(is_bound.then(|| class.name.to_string()));
    }

    /// Adds a declaration and, right after it, its body.
    fn define<'a>(
        &mut self,
        function: &'a ast::StmtFunctionDef,
        symbol: &str,
        owner: Option<&str>,
        test_method: bool,
    ) -> Method<'a> {
        let owner = owner.map(str::to_owned);
        let lines = self.lines.span(function);
        let docstring = names::docstring(&function.body);
        let takes_arguments = function.parameters.len() > usize::from(owner.is_some());
        let declaration = Declaration {
            owner: owner.clone(),
            test_method,
            takes_arguments,
            ..describe(function, &self.origins)
        };
        let types = match (declaration.decorated, self.lazy_annotations) {
            (true, _) => Some(Usage::Name),
            (false, false) => Some(Usage::Annotation),
            (false, true) => None,
        };
        let (parameters, literals) = without_literals(&function.parameters);
        let text = hash(&(
            function.is_async,
            decorators(&function.decorator_list),
            function.type_params.as_ref().map(ComparableTypeParams::from),
            ComparableParameters::from(&*parameters),
            function.returns.as_ref().map(ComparableExpr::from),
        ));
        let (is_fallible, is_decorated) = (!self.cannot_fail(function), declaration.decorated);
        let mut uses = Uses::new(&mut self.facts, self.lines);
        uses.declaration(function, types);
        let mut piece = uses.into_piece(symbol, Kind::Declaration(declaration), text, lines);
        piece.fallible = is_fallible;
        self.add(piece);

        let is_static = |it: &ast::Decorator| names::last_name(&it.expression) == "staticmethod";
        let first = function.parameters.iter().next().map(|it| it.name().as_str());
        let receiver =
            first.filter(|_| owner.is_some() && !function.decorator_list.iter().any(is_static));
        let mut uses = Uses::new(&mut self.facts, self.lines);
        uses.receiver = receiver;
        uses.body(function);
        let accesses = std::mem::take(&mut uses.accesses);
        let body = Body {
            owner,
            receiver: receiver.filter(|it| !vocabulary::names_a_class(it)).map(str::to_owned),
            start: function.body.first().map_or(lines.0, |first| self.lines.at(first.start())),
            only_writes: !uses.leaks,
            memoizes: accesses.iter().any(Accesses::memoizes),
            fills_arguments: accesses.iter().any(|it| !it.fills.is_empty()),
            caches_in_argument: accesses[0].caches_in_argument(),
            functions: Vec::new(),
        };
        let statements = &function.body[usize::from(docstring.is_some())..];
        let literals: Vec<_> = literals.iter().map(ComparableExpr::from).collect();
        let text =
            hash(&(statements.iter().map(ComparableStmt::from).collect::<Vec<_>>(), &literals));
        let piece = uses.into_piece(symbol, Kind::Body(body), text, lines);
        self.facts.pieces.push(piece);
        let method = Method { piece: self.facts.pieces.len() - 1, receiver, accesses };

        let mut uses = Uses::new(&mut self.facts, self.lines);
        // A decorated function's declaration has these edges already.
        annotations(function)
            .filter(|_| !is_decorated)
            .for_each(|it| uses.mention(it, Usage::Name));
        uses.refs.retain(|it| matches!(it.usage, Usage::Name | Usage::Call));
        if !uses.refs.is_empty() || !literals.is_empty() {
            let symbol = [symbol, ids::SIGNATURE].concat();
            let piece = uses.into_piece(&symbol, Kind::Reflected, hash(&literals), (0, 0));
            self.facts.pieces.push(Piece { fallible: false, ..piece });
        }
        if let Some(docstring) = docstring {
            self.add_docstring(symbol, hash(&docstring));
        }
        method
    }

    fn add_docstring(&mut self, owner: &str, text: u64) {
        let (uses, symbol) =
            (Uses::new(&mut self.facts, self.lines), [owner, ids::DOCSTRING].concat());
        let piece = uses.into_piece(&symbol, Kind::Reflected, text, (0, 0));
        self.facts.pieces.push(Piece { fallible: false, ..piece });
    }

    /// Whether the `def` statement itself is sure to succeed.
    fn cannot_fail(&self, function: &ast::StmtFunctionDef) -> bool {
        let is_bound = |name: &ast::ExprName| self.bound.contains(name.id.as_str());
        let is_sure = |expr: &Expr| {
            names::is_literal(expr)
                || expr.as_name_expr().is_some_and(is_bound)
                || self.is_type(expr)
        };
        let is_plain = |decorator: &ast::Decorator| {
            let name = self.origins.full_name(&decorator.expression);
            let first = names::dotted(&decorator.expression).map(|parts| parts[0]);
            vocabulary::is_plain_decorator(&name)
                && first.is_some_and(|it| name.starts_with("builtins.") || self.bound.contains(it))
        };
        function.decorator_list.iter().all(is_plain)
            && function.parameters.iter().filter_map(|it| it.default()).all(is_sure)
            && (self.lazy_annotations || annotations(function).all(is_sure))
    }

    /// Whether it is made of built-in types alone, as `list[int] | None` is.
    fn is_type(&self, expr: &Expr) -> bool {
        let is_built_in = |expr: &Expr, is_subscripted| {
            expr.is_name_expr()
                && vocabulary::is_built_in_type(&self.origins.full_name(expr), is_subscripted)
        };
        let is_argument = |expr: &Expr| expr.is_literal_expr() || self.is_type(expr);
        match expr {
            Expr::BinOp(union) if union.op.is_bit_or() => {
                self.is_type(&union.left)
                    && (union.right.is_none_literal_expr() || self.is_type(&union.right))
            }
            Expr::Subscript(generic) if is_built_in(&generic.value, true) => {
                match &*generic.slice {
                    Expr::Tuple(arguments) => arguments.iter().all(is_argument),
                    argument => is_argument(argument),
                }
            }
            _ => is_built_in(expr, false),
        }
    }

    fn judge_caches(&mut self, methods: Vec<Method<'_>>) {
        let siblings: Vec<_> =
            methods.iter().filter_map(|it| Some((&it.accesses[0], it.receiver?))).collect();
        let verdicts: Vec<_> = (methods.iter())
            .map(|it| match it.receiver {
                Some(receiver) => {
                    it.accesses[0].borrow_from(receiver, &siblings).keeps(it.receiver)
                }
                None => it.accesses[0].keeps(None),
            })
            .collect();
        for (method, verdict) in methods.into_iter().zip(verdicts) {
            let Kind::Body(body) = &mut self.facts.pieces[method.piece].kind else { continue };
            let mut verdict = Some(verdict);
            for accesses in method.accesses {
                let keeps = verdict.take().unwrap_or_else(|| accesses.keeps(None));
                body.functions.push(Function { keeps, ..accesses.function });
            }
        }
    }
}
