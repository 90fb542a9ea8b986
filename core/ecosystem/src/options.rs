//! Splits a runner's arguments into its options.

/// The options of one runner, each with a last `=` if it takes a value. A value after the `=` makes
/// the entry stand for that value alone. `=N` is for a number that may be left off.
pub struct Options {
    /// Those that are known to leave every test's outcome as it is.
    pub harmless: &'static [&'static str],
    /// Further ones that must be told from the words around them.
    pub others: &'static [&'static str],
}

/// An option with its value, or a word that stands alone.
#[derive(Debug, PartialEq)]
pub struct Argument<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
    /// As it was given.
    pub words: &'a [String],
}

const OPTIONAL_NUMBER: &str = "N";

impl Options {
    fn entries(&self) -> impl Iterator<Item = &'static str> {
        self.harmless.iter().chain(self.others).copied()
    }

    /// What follows the `=` of the option's entry.
    fn value_of(&self, name: &str) -> Option<&'static str> {
        self.entries().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn knows(&self, name: &str) -> bool {
        self.entries().any(|entry| entry == name) || self.value_of(name).is_some()
    }

    pub fn split<'a>(&self, mut words: &'a [String]) -> Vec<Argument<'a>> {
        let mut arguments = Vec::new();
        while let [word, rest @ ..] = words {
            let (name, value, length) = if let Some(kind) = self.value_of(word) {
                let is_value = |it: &&String| kind != OPTIONAL_NUMBER || it.parse::<u32>().is_ok();
                let value = rest.first().filter(is_value).map(String::as_str);
                (word.as_str(), value, 1 + usize::from(value.is_some()))
            } else {
                let joined = word.split_once('=').filter(|(name, _)| self.knows(name));
                let attached =
                    || word.split_at_checked(2).filter(|(name, _)| self.value_of(name).is_some());
                match joined.or_else(attached) {
                    Some((name, value)) => (name, Some(value), 1),
                    None => (word.as_str(), None, 1),
                }
            };
            arguments.push(Argument { name, value, words: &words[..length] });
            words = &words[length..];
        }
        arguments
    }

    pub fn is_harmless(&self, argument: &Argument<'_>) -> bool {
        self.harmless.iter().any(|entry| match entry.split_once('=') {
            Some((name, "" | OPTIONAL_NUMBER)) => name == argument.name,
            Some((name, value)) => name == argument.name && Some(value) == argument.value,
            None => *entry == argument.name,
        })
    }

    pub fn are_harmless(&self, words: &[String]) -> bool {
        self.split(words).iter().all(|argument| self.is_harmless(argument))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_options_and_values_are_harmless() {
        let options =
            Options { harmless: &["-V", "-j=N", "-R=", "--output=all"], others: &["--timeout="] };
        for (line, expected) in [
            ("", true),
            ("-V -j -R --timeout", true),
            ("-j 4 -j4 -R=a -Ra", true),
            ("--output all --output=all", true),
            ("--output=streamed", false),
            ("-j --timeout 3", false),
            ("-j word", false),
            ("-Vx", false),
            ("--out=all", false),
            ("-- -V", false),
        ] {
            let words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
            assert_eq!(options.are_harmless(&words), expected, "{line}");
        }
    }
}
