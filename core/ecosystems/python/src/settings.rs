//! The part of a shared file of settings that is pytest's own.

use std::collections::BTreeSet;

use testwake_graph::Digest;

/// Whether other tools keep their settings in this file too.
pub fn is_shared(path: &str) -> bool {
    ["pyproject.toml", "setup.cfg", "tox.ini"].contains(&path.rsplit('/').next().unwrap_or(path))
}

/// A file that pytest may fail to read counts whole. `bytes` is `None` if there is no file.
pub fn fingerprint(path: &str, bytes: Option<&[u8]>) -> Digest {
    let own = bytes
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .and_then(|text| if path.ends_with(".toml") { toml_part(text) } else { ini_part(text) });
    Digest::of_value(&own.ok_or(bytes))
}

fn toml_part(text: &str) -> Option<String> {
    // Python refuses a byte order mark.
    let document: toml::Table = text.parse().ok().filter(|_| !text.starts_with('\u{feff}'))?;
    let own = document.get("tool").and_then(|tools| tools.get("pytest"));
    Some(own.map(toml::Value::to_string).unwrap_or_default())
}

/// Follows the rules of `iniconfig`, which pytest reads these files with.
fn ini_part(text: &str) -> Option<String> {
    let (mut own, mut names) = (String::new(), BTreeSet::new());
    let (mut section, mut has_value) = (None, false);
    let is_blank = |line: &&str| line.trim_start().chars().next().is_none_or(|c| "#;".contains(c));
    for line in text.lines().filter(|line| !is_blank(line)) {
        if let Some(header) = line.strip_prefix('[') {
            section = Some(header.split(['#', ';']).next()?.trim_end().strip_suffix(']')?);
            names.insert((section, None)).then_some(())?;
            has_value = false;
        } else if line.starts_with(char::is_whitespace) {
            has_value.then_some(())?;
        } else {
            let (name, _) = line.split_once(['=', ':']).filter(|_| section.is_some())?;
            names.insert((section, Some(name.trim()))).then_some(())?;
            has_value = true;
        }
        if matches!(section, Some("pytest" | "tool:pytest")) {
            own.extend([line, "\n"]);
        }
    }
    Some(own)
}

#[cfg(test)]
mod tests {
    use super::fingerprint;

    #[test]
    fn only_pytests_own_part_counts_unless_the_file_is_broken() {
        let toml = "[tool.pytest.ini_options]\naddopts = '-q'\n[tool.ruff]\nline-length = 88\n";
        let ini = "[pytest]\naddopts =\n  -q\n[flake8]\n# Why.\nmax-line-length = 88\n";
        for (path, text, old, new, is_change) in [
            ("pyproject.toml", toml, "88", "100", false),
            ("pyproject.toml", toml, "'-q'", "\"-q\" # Quiet.", false),
            ("pyproject.toml", toml, "-q", "-x", true),
            ("pyproject.toml", toml, "88", "", true),
            ("pyproject.toml", toml, "[tool.pytest", "\u{feff}[tool.pytest", true),
            ("pyproject.toml", "[tool.ruff]", "ruff", "pytest", true),
            ("tox.ini", ini, "88", "100", false),
            ("tox.ini", ini, "\n", "\r\n", false),
            ("tox.ini", ini, "-q", "-x", true),
            ("tox.ini", ini, " = 88", "", true),
            ("tox.ini", ini, "# Why.", "[flake8]", true),
            ("tox.ini", ini, "# Why.", "max-line-length = 1", true),
            ("setup.cfg", "[flake8]", "flake8", "tool:pytest", true),
        ] {
            let [before, after] = [text, &text.replace(old, new)]
                .map(|text| fingerprint(path, Some(text.as_bytes())));
            assert_eq!(before != after, is_change, "{old:?} to {new:?} in {path}");
        }
    }
}
