//! Has processes note which functions they enter. `tracer/tracer.c` is the part that they load.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::image::Patches;
use crate::stubs::HEADER;

/// Empty for a target that has no tracer.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tracer.so"));

/// AddressSanitizer stops unless the first library has its name, lest one take over `malloc` before it.
/// Ours defines no function of the C library.
const LIBRARY_NAME: &str = "tracer-beside-libasan.so";

const VARIABLE: &str = "LD_PRELOAD";

/// A temporary folder with the library, its plan, and the files that traced processes leave.
pub struct Tracer {
    _folder: TempDir,
    path: PathBuf,
}

/// What one process, with its forks, entered in one image.
pub struct Entries {
    /// The image's place among those that the tracer was made for.
    pub image: usize,
    /// Indexes into [`Patches::units`].
    pub functions: Vec<usize>,
}

impl Tracer {
    /// Each image is a file as it is now, with its patches. There is no tracer on other platforms, or
    /// if the temporary folder cannot hold a library.
    pub fn new(images: &[(&Path, &Patches)]) -> io::Result<Option<Self>> {
        if LIBRARY.is_empty() || images.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::Builder::new().prefix("testwake-trace-").tempdir()?;
        let path = folder.path().canonicalize()?;
        // The loader splits its list at these.
        let is_one_word = !path.to_string_lossy().contains([' ', ':', '$']);
        std::fs::write(path.join("plan"), plan(images)?)?;
        let is_loadable = is_one_word && platform::install(&path.join(LIBRARY_NAME), LIBRARY)?;
        Ok(is_loadable.then_some(Self { _folder: folder, path }))
    }

    pub fn folder(&self) -> &Path {
        &self.path
    }

    /// The variable that makes a process and its descendants load the tracer.
    pub fn variable(&self) -> (&'static str, OsString) {
        let mut value = std::env::var_os(VARIABLE).unwrap_or_default();
        value.push(if value.is_empty() { "" } else { ":" });
        value.push(self.path.join(LIBRARY_NAME));
        (VARIABLE, value)
    }

    /// Reads a file that a process made in the folder. `None` unless it is a whole trace.
    pub fn entries(&self, file: &Path) -> Option<Entries> {
        let image = file.file_name()?.to_str()?.split_once('.')?.0.parse().ok()?;
        let bytes = std::fs::read(file).ok()?;
        let (header, flags) = bytes.split_at_checked(HEADER)?;
        let functions = memchr::memchr_iter(1, flags).collect();
        (header[..2] == [1, 0]).then_some(Entries { image, functions })
    }
}

/// A count, a `struct image` for each, and the lists that those point to.
fn plan(images: &[(&Path, &Patches)]) -> io::Result<Vec<u8>> {
    const FIELDS: usize = 14;
    let start = 8 * (1 + FIELDS * images.len());
    let (mut words, mut lists) = (vec![images.len() as u64], Vec::<u8>::new());
    for (path, patches) in images {
        words.extend([patches.dynamic, patches.extent.0, patches.extent.1]);
        words.extend(platform::identity(&path.metadata()?));
        let distances = Vec::from_iter(patches.distances.iter().flat_map(|it| it.to_le_bytes()));
        for (bytes, count) in [
            (&patches.sites, patches.units.len()),
            (&patches.stubs, patches.stubs.len()),
            (&distances, patches.distances.len()),
        ] {
            words.extend([(start + lists.len()) as u64, count as u64]);
            lists.extend(bytes);
            lists.resize(lists.len().next_multiple_of(8), 0);
        }
    }
    Ok(words.into_iter().flat_map(u64::to_le_bytes).chain(lists).collect())
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs::{Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub fn identity(file: &Metadata) -> [u64; 5] {
        [file.dev(), file.ino(), file.size(), file.mtime() as u64, file.mtime_nsec() as u64]
    }

    /// Returns whether the library can be loaded from there, by any user that a test may become.
    pub fn install(file: &Path, library: &[u8]) -> std::io::Result<bool> {
        std::fs::write(file, library)?;
        for path in file.ancestors().take(2) {
            std::fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        Ok(rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok())
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn identity(_: &std::fs::Metadata) -> [u64; 5] {
        [0; 5]
    }

    pub fn install(_: &std::path::Path, _: &[u8]) -> std::io::Result<bool> {
        Ok(false)
    }
}
