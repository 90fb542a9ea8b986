//! Finds the test file of cases that have only titles, as those of jest-junit and node:test do.
//!
//! A case's name is the titles of its suites and its own, with spaces between. Each is a string
//! in the file, but for the values that a table fills in.

use rustc_hash::FxHashMap;

use super::Case;

/// Longer names are cut to their last words.
const MAX_WORDS: usize = 64;

pub(super) struct Titles<'a> {
    /// Each run of fixed words in a string, and the files that have it.
    phrases: FxHashMap<String, Vec<&'a str>>,
}

impl<'a> Titles<'a> {
    pub fn new(files: impl Iterator<Item = (&'a str, String)>) -> Self {
        let mut phrases: FxHashMap<String, Vec<&str>> = FxHashMap::default();
        for (file, text) in files {
            // Taking what lies between any two quotes finds every string, and some harmless code.
            let quoted = |quote| text.lines().flat_map(move |it| it.split(quote).skip(1));
            for string in ['"', '\'', '`'].into_iter().flat_map(quoted) {
                let words: Vec<&str> = string.split_whitespace().collect();
                for phrase in words.split(|it| it.contains(['%', '$'])).filter(|it| !it.is_empty())
                {
                    let files = phrases.entry(phrase.join(" ")).or_default();
                    files.extend((files.last() != Some(&file)).then_some(file));
                }
            }
        }
        Self { phrases }
    }

    /// The files whose strings account for the most words of `cases`, which are from one file.
    /// None unless that is at least half of the words.
    pub fn files_of(&self, cases: &[&Case]) -> Vec<&'a str> {
        let (mut scores, mut total): (FxHashMap<&str, u32>, u32) = Default::default();
        for case in cases {
            let words: Vec<&str> = case.name.split_whitespace().collect();
            let words = &words[words.len().saturating_sub(MAX_WORDS)..];
            let mut covered: FxHashMap<&str, u64> = FxHashMap::default();
            for (start, end) in (0..words.len()).flat_map(|a| (a..words.len()).map(move |b| (a, b)))
            {
                for file in self.phrases.get(&words[start..=end].join(" ")).into_iter().flatten() {
                    *covered.entry(file).or_default() |= u64::MAX >> (63 - (end - start)) << start;
                }
            }
            total += words.len() as u32;
            for (file, words) in covered {
                *scores.entry(file).or_default() += words.count_ones();
            }
        }
        let best = scores.values().copied().max().filter(|best| best * 2 >= total);
        scores.into_iter().filter(|it| Some(it.1) == best).map(|it| it.0).collect()
    }
}
