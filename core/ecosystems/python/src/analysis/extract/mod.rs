//! Reads one file into its facts.

mod definitions;
mod keeping;
mod names;
mod origins;
mod scope;
mod source;
mod statements;
mod uses;

use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;

use super::facts::Facts;
use source::Lines;
pub(super) use source::hash;
use statements::Extractor;

/// Never fails: a file that cannot be analysed has facts that say why. The deepest nesting that it
/// accepts needs the large stack of `in_parallel`.
pub fn extract(bytes: &[u8]) -> Facts {
    analyse(bytes).unwrap_or_else(|error| Facts::opaque(error, bytes))
}

fn analyse(bytes: &[u8]) -> Result<Facts, String> {
    let text = source::decode(bytes)?;
    let lines = Lines::of(&text);
    let parsed = ruff_python_parser::parse_unchecked_source(&text, Default::default());
    let problem = parsed
        .errors()
        .first()
        .map(|error| format!("line {}: {}", lines.at(error.range().start()), error.error));
    if source::nests_too_deep(parsed.tokens()) {
        // Dropping the tree would recurse as deeply as walking it.
        std::mem::forget(parsed);
        return Err("it nests too deeply to analyse".into());
    }
    let body: &[Stmt] = parsed.suite();
    problem.map_or_else(|| Ok(Extractor::run(body, &lines)), Err)
}
