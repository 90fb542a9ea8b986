//! Symbols as people read them.

use cpp_demangle::{DemangleOptions, Symbol};
use xxhash_rust::xxh3::xxh3_64;

/// A template's instance can have a name of many kilobytes.
const LONGEST: usize = 200;

/// A symbol without what changes from one link to the next: its version, and the hash that ThinLTO adds.
pub(crate) fn stable(symbol: &str) -> &str {
    let symbol = symbol.split_once('@').map_or(symbol, |(name, _)| name);
    symbol.split_once(".llvm.").map_or(symbol, |(name, _)| name)
}

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    // Any word is the mangled form of some type, as `i` is of `int`.
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    let name = parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok());
    name.unwrap_or_else(|| symbol.to_owned())
}

pub(crate) fn readable(symbol: &str) -> String {
    let mut name = demangle(symbol, DemangleOptions::new().no_return_type());
    if name.len() > LONGEST {
        name.truncate(name.floor_char_boundary(LONGEST));
        name += &format!("...{:08x}", xxh3_64(symbol.as_bytes()) as u32);
    }
    name
}

/// A readable name without its parameters and template arguments.
pub(crate) fn qualified(name: &str) -> String {
    let (mut depth, mut plain) = (0, String::new());
    for character in name.chars() {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            '(' if depth == 0 => break,
            _ if depth == 0 => plain.push(character),
            _ => {}
        }
    }
    plain
}

/// `libz.so` for `libz.so.1.3`.
pub fn without_version(library: &str) -> &str {
    let is_version = |text: &str| text.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit());
    match library.rsplit_once(".so.") {
        Some((name, version)) if is_version(version) => &library[..name.len() + ".so".len()],
        _ => library,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled_and_plain_ones_kept() {
        assert_eq!(readable("_ZN4shop4Cart5totalEi"), "shop::Cart::total(int)");
        assert_eq!(readable("i"), "i");
        assert_eq!(stable("parse.llvm.1234"), "parse");
        assert_eq!(qualified("a::Box<b::C<int>>::get(char)"), "a::Box::get");
        assert_eq!(["lib/a.so.1.2", "a.so.b"].map(without_version), ["lib/a.so", "a.so.b"]);
    }
}
