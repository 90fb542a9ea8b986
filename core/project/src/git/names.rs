//! Converts between git's names, which are bytes from the repository's top, and everyone else's.

use std::path::PathBuf;

/// The folders that lead from the top of the repository to the project's root.
#[derive(Debug)]
pub(super) struct Prefix(Vec<Vec<u8>>);

impl Prefix {
    pub fn new(path: &[u8]) -> Self {
        Self(segments(path).map(<[u8]>::to_vec).collect())
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// The shortest path from the project's root to `name`.
    pub fn to_project(&self, name: &[u8]) -> String {
        let shared = segments(name).zip(&self.0).take_while(|(ours, its)| ours == its).count();
        let mut path = vec![b"..".as_slice(); self.depth() - shared];
        path.extend(segments(name).skip(shared));
        if path.is_empty() {
            return ".".into();
        }
        String::from_utf8_lossy(&path.join(&b'/')).into_owned()
    }

    /// `None` if the path leaves the repository.
    pub fn to_repository(&self, path: &str) -> Option<Vec<u8>> {
        if path.starts_with('/') {
            return None;
        }
        let mut name: Vec<&[u8]> = self.0.iter().map(Vec::as_slice).collect();
        for segment in segments(path.as_bytes()) {
            match segment {
                b"." => {}
                b".." => _ = name.pop()?,
                _ => name.push(segment),
            }
        }
        Some(name.join(&b'/'))
    }
}

fn segments(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|segment| !segment.is_empty())
}

/// A name as one line for `--stdin-paths`, which has no `-z` but takes C quoting.
pub(super) fn quoted_line(name: &[u8]) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in name {
        match byte {
            b'"' | b'\\' | ..b' ' => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
    line
}

#[cfg(unix)]
pub(super) fn to_path(name: &[u8]) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(name).into()
}

#[cfg(not(unix))]
pub(super) fn to_path(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}
