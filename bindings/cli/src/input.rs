//! Reads the files that a command line names.

use std::io::{self, Read};
use std::path::Path;

use testwake::{Error, Result};

/// A graph of 100,000 tests and 20 million edges takes about 1.5 GiB.
const MAX_MEBIBYTES: u64 = 4096;

/// The file's name for messages, and its content. `folder` is that of `-C`.
pub fn read(folder: Option<&Path>, file: &Path) -> Result<(String, Vec<u8>)> {
    let (path, content) = if file.as_os_str() == "-" {
        let mut bytes = Vec::new();
        (Path::new("standard input"), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (file, testwake::read_at_most(&folder.unwrap_or(Path::new("")).join(file), MAX_MEBIBYTES))
    };
    let bytes = content.map_err(|source| Error::Io { path: path.into(), source })?;
    Ok((path.display().to_string(), bytes))
}
