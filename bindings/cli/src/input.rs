//! Reads the files that a command line names.

use std::io::{self, Read};
use std::path::Path;

use testwake::{Error, Result};

/// A graph of 100,000 tests and 20 million edges takes about 1.5 GiB.
const MAX_MEBIBYTES: u64 = 4096;

/// The file's name for messages, and its content. `folder` is that of `-C`.
pub fn read(folder: Option<&Path>, file: &Path) -> Result<(String, Vec<u8>)> {
    let (path, content) = if file.as_os_str() == "-" {
        (Path::new("standard input"), read_standard_input())
    } else {
        (file, testwake::read_at_most(&folder.unwrap_or(Path::new("")).join(file), MAX_MEBIBYTES))
    };
    let bytes = content.map_err(|source| Error::Io { path: path.into(), source })?;
    Ok((path.display().to_string(), bytes))
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_MEBIBYTES << 20);
    if io::stdin().take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let problem = format!("it is over {MAX_MEBIBYTES} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    Ok(bytes)
}
