//! Reads one file into its facts.

mod bindings;
mod commonjs;
mod file;
mod functions;
mod inert;
mod loading;
mod modules;
mod source;
mod text;
mod types;
mod uses;
mod values;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::SourceType;

use super::{Dialect, Facts};
use file::File;

/// The stack that [`extract`] needs.
pub const STACK_BYTES: usize = 256 << 20;

/// The parser has no limit on nesting, but each level takes a token, and no more stack than this.
const STACK_PER_TOKEN: usize = 8 << 10;
const MAX_TOKENS: usize = 500_000;

/// Never fails: a file that cannot be analysed has facts that say why.
pub fn extract(bytes: &[u8], dialect: Dialect) -> Facts {
    with_program(bytes, dialect, |program, scoping| File::read(program, scoping, dialect))
        .unwrap_or_else(|error| {
            let mut facts = Facts::opaque(error, bytes);
            facts.outline.ambient = dialect == Dialect::Declarations;
            facts
        })
}

/// Parses a file and hands it to `read`, on enough stack for both.
pub(super) fn with_program<T: Send>(
    bytes: &[u8],
    dialect: Dialect,
    read: impl for<'a> FnOnce(&'a Program<'a>, &'a Scoping) -> Result<T, String> + Send,
) -> Result<T, String> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
    let tokens = source::most_tokens(text);
    if tokens > MAX_TOKENS || u32::try_from(text.len()).is_err() {
        return Err("it is too large to analyse".into());
    }
    let stack = tokens.saturating_mul(STACK_PER_TOKEN).saturating_add(1 << 20);
    if stack <= STACK_BYTES {
        return parse(text, dialect, read);
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack);
        let thread = thread.spawn_scoped(scope, || parse(text, dialect, read));
        let thread = thread.map_err(|error| format!("it is too large to analyse: {error}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn parse<T>(
    text: &str,
    dialect: Dialect,
    read: impl for<'a> FnOnce(&'a Program<'a>, &'a Scoping) -> Result<T, String>,
) -> Result<T, String> {
    let source_type = match dialect {
        Dialect::JavaScript => SourceType::jsx(),
        Dialect::TypeScript => SourceType::ts(),
        Dialect::Tsx => SourceType::tsx(),
        Dialect::Declarations => SourceType::d_ts(),
    };
    let options = ParseOptions {
        parse_regular_expression: true,
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let allocator = Allocator::default();
    let parser = Parser::new(&allocator, text, source_type.with_unambiguous(true));
    let parsed = parser.with_options(options).parse();
    let program = &parsed.program;
    // An early error, such as a name that is declared twice, fails every test that loads the file.
    let checked = SemanticBuilder::new().with_check_syntax_error(true).build(program);
    if let Some(error) = parsed.diagnostics.errors().chain(checked.diagnostics.errors()).next() {
        let at = error.labels.first().map_or(0, |label| label.offset() as usize);
        let line = text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        return Err(format!("line {line}: {}", error.message));
    }
    read(program, checked.semantic.scoping())
}
