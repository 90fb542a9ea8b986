//! The tests that a file's own text switches off, whatever the machine and the moment.

use oxc_ast::ast::*;

use super::Dialect;
use super::extract::with_program;

const MODIFIERS: [&str; 2] = ["skip", "todo"];
const FUNCTIONS: [&str; 3] = ["xit", "xtest", "xdescribe"];

/// The skipped tests and suites of one file, each as its title after those of the suites around it.
#[derive(Default)]
pub struct LiteralSkips(Vec<Vec<String>>);

impl LiteralSkips {
    /// A file that does not parse has none.
    pub fn of(bytes: &[u8], dialect: Dialect) -> Self {
        let read = with_program(bytes, dialect, |program, _| {
            let mut skips = Self::default();
            skips.read(&program.body, &[]);
            Ok(skips)
        });
        read.unwrap_or_default()
    }

    /// Whether they account for all the tests that a run skipped, named in the same way.
    pub fn explain(&self, skipped: &[Vec<String>]) -> bool {
        // One skipped test does not explain a second of the same name.
        let mut unused: Vec<&Vec<String>> = self.0.iter().collect();
        skipped.iter().all(|test| {
            let is_around =
                |suite: &Vec<String>| suite.len() < test.len() && test.starts_with(suite);
            let own = unused.iter().position(|&skip| skip == test);
            own.map(|place| unused.swap_remove(place)).is_some() || self.0.iter().any(is_around)
        })
    }

    /// Only plain statements count: a call in a branch or a loop may not be the one that ran.
    fn read(&mut self, statements: &[Statement<'_>], suites: &[String]) {
        for call in statements.iter().filter_map(call_of) {
            let Some(title) = call.arguments.first().and_then(title_of) else { continue };
            let titles = [suites, &[title]].concat();
            if is_skipping(&call.callee) || call.arguments.iter().any(has_skip_option) {
                self.0.push(titles);
            } else if let Some(body) = call.arguments.iter().find_map(body_of) {
                self.read(body, &titles);
            }
        }
    }
}

fn call_of<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s CallExpression<'a>> {
    let Statement::ExpressionStatement(statement) = statement else { return None };
    let expression = match &statement.expression {
        Expression::AwaitExpression(awaited) => &awaited.argument,
        other => other,
    };
    if let Expression::CallExpression(call) = expression { Some(call) } else { None }
}

fn title_of(argument: &Argument<'_>) -> Option<String> {
    match argument {
        Argument::StringLiteral(text) => Some(text.value.to_string()),
        Argument::TemplateLiteral(template) => template.single_quasi().map(|text| text.to_string()),
        _ => None,
    }
}

fn body_of<'s, 'a>(argument: &'s Argument<'a>) -> Option<&'s [Statement<'a>]> {
    match argument {
        Argument::ArrowFunctionExpression(function) => {
            Some(&function.get_function_body()?.statements)
        }
        Argument::FunctionExpression(function) => Some(&function.body.as_ref()?.statements),
        _ => None,
    }
}

/// `test.skip`, `describe.skip.concurrent`, `xit` and the like.
fn is_skipping(callee: &Expression<'_>) -> bool {
    match callee {
        Expression::Identifier(function) => FUNCTIONS.contains(&function.name.as_str()),
        Expression::StaticMemberExpression(member) => {
            MODIFIERS.contains(&member.property.name.as_str()) || is_skipping(&member.object)
        }
        _ => false,
    }
}

/// `{ skip: true }` or `{ todo: "reason" }`.
fn has_skip_option(argument: &Argument<'_>) -> bool {
    let Argument::ObjectExpression(options) = argument else { return false };
    options.properties.iter().filter_map(ObjectPropertyKind::as_property).any(|option| {
        let is_on = match &option.value {
            Expression::BooleanLiteral(flag) => flag.value,
            Expression::StringLiteral(reason) => !reason.value.is_empty(),
            _ => false,
        };
        is_on && MODIFIERS.iter().any(|name| option.key.is_specific_static_name(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explains(source: &str, skipped: &[&str]) -> bool {
        let titles = |test: &&str| test.split('>').map(str::to_owned).collect();
        let skipped: Vec<Vec<String>> = skipped.iter().map(titles).collect();
        LiteralSkips::of(source.as_bytes(), Dialect::JavaScript).explain(&skipped)
    }

    #[test]
    fn a_skip_in_the_text_explains_its_own_tests() {
        assert!(explains("test.skip('a', f); it.todo(`b`); xit('c', f)", &["a", "b", "c"]));
        assert!(explains("describe.skip('s', () => { it('a', f) })", &["s>a", "s>t>b"]));
        assert!(explains("describe('s', function () { it('a', { skip: true }, f) })", &["s>a"]));
    }

    #[test]
    fn no_other_skip_is_explained() {
        for source in [
            "if (slow) test.skip('a', f)",
            "(slow ? test.skip : test)('a', f)",
            "test.skipIf(slow)('a', f)",
            "test('a', { skip: slow }, f)",
            "test('a', (context) => { context.skip('a') })",
            "test.only('b', f); test('a', f) // test.skip('a')",
            "describe('s', () => { test.skip('a', f) })",
        ] {
            assert!(!explains(source, &["a"]), "{source}");
        }
        assert!(!explains("test.skip('a', f); test.skipIf(slow)('a', f)", &["a", "a"]));
    }
}
