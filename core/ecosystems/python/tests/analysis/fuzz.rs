//! Seeded mutations of a valid source. Analysis may refuse one, and may not panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use testwake_ecosystem_python::analysis::{Source, extract, link};

const VALID: &str = "from . import a as b
@d
class C(b.B, x=1):
    y: int = [f'{z!r}']
    def f(s, /, *k, w=-1):
        global g
        s.v[k] = lambda: g
if a: del b
";

const PIECES: [&str; 22] = [
    "\"", "'", "{", "}", "[", "]", "(", ")", ",", ".", ":", "=", "*", "\\", "\n", "    ", "\0",
    "é", "\u{feff}", "-1", "1e999", "lambda ",
];

fn is_analysed(bytes: &[u8]) -> bool {
    let facts = extract(bytes);
    link(&[Source { path: "p/m.py", facts: &facts }]);
    facts.error.is_none()
}

/// `FUZZ_CASES` and `FUZZ_SEED` make a longer run.
#[test]
fn no_source_makes_the_analysis_panic() {
    assert!(is_analysed(VALID.as_bytes()));
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse::<u32>().ok());
    let config = Config {
        cases: number("FUZZ_CASES").unwrap_or(1000),
        rng_seed: RngSeed::Fixed(number("FUZZ_SEED").unwrap_or(1).into()),
        failure_persistence: None,
        ..Config::default()
    };
    let piece = prop_oneof![
        prop::sample::select(&PIECES[..]).prop_map(|piece| piece.as_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 0..3),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..6_usize, piece), 1..4);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = VALID.as_bytes().to_vec();
        for (at, removed, piece) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + removed), piece);
        }
        is_analysed(&bytes);
        Ok(())
    });
    outcome.unwrap();
}
