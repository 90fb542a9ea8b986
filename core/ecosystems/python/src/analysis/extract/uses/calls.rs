//! Calls, and the builtins that reach an attribute or a namespace by name.

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr};

use super::Uses;
use crate::analysis::extract::names;
use crate::analysis::facts::{Ref, Root, Usage};
use crate::analysis::vocabulary;

impl<'a> Uses<'a, '_> {
    pub(super) fn call(&mut self, call: &'a ast::ExprCall, usage: Usage, dropped: bool) {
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
            if let Some(parts) = names::dotted(argument) {
                self.pass(&call.func, &parts, dropped && self.at_import());
            }
        }
    }

    fn callee(&mut self, call: &'a ast::ExprCall, usage: Usage, dropped: bool, only_writes: bool) {
        let Some(parts) = names::dotted(&call.func) else {
            return match &*call.func {
                // `lru_cache()(f)` and `app.route("/")(f)` decorate.
                Expr::Call(inner) if self.at_import() => self.call(inner, Usage::Decorate, false),
                other => {
                    // `registry().define(…)` and `TABLE["a"].define(…)` may change what they start at.
                    let receiver = other.as_attribute_expr().and_then(|it| names::place(&it.value));
                    if let Some(place) = receiver.filter(|_| dropped || self.at_import()) {
                        if place.result {
                            self.emit(&place.parts, Usage::TouchResult);
                        } else {
                            self.emit(&[&place.parts[..], &["[]"]].concat(), Usage::TouchForValue);
                        }
                    }
                    self.visit_expr(other);
                }
            };
        };
        // `module.register(x)` looks like a mutation and is a call, which linking tells apart.
        if !only_writes {
            self.read(&parts, usage);
        }
        if dropped || self.at_import() {
            self.emit(&parts, if dropped { Usage::Touch } else { Usage::TouchForValue });
        }
        if let Some((local, def)) = self.local(parts[0]).filter(|(it, _)| it.imports.is_empty()) {
            let wraps = local.parameter && def != self.current();
            self.leaks |= parts.len() == 1;
            self.update_accesses(|def| def.function.wraps |= wraps && parts.len() == 1);
            if let Some((_, &[method])) = self.own(&parts) {
                self.update_accesses(|def| def.own_calls.push(method));
            }
        }
    }

    /// An argument of a call. The path names the callee too, which linking must judge.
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
}
