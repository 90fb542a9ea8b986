//! A scratch clone, in which old commits are checked out and may be run.
//!
//! It borrows the objects of the user's repository and has no remote, so nothing that is done in
//! it leads back there. Only the clone is written, and nothing is fetched.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::repository::{FETCH_EVERYTHING, Repository, fields_and_name, garbled, mode, records};
use super::revisions::{self, UNSHALLOW};
use super::{Failure, names};

/// Turns off what the user's global settings could start: hooks, upkeep and downloads.
const SETTINGS: &str = "
[core]
    hooksPath = /dev/null
    fsmonitor = false
    sparseCheckout = false
[gc]
    auto = 0
[maintenance]
    auto = false
[submodule]
    recurse = false
[filter \"lfs\"]
    smudge =
    process =
    required = false
";

pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// The user's working tree and its history, which are only read.
pub struct Checkout {
    repository: Repository,
    top: PathBuf,
    tracked: BTreeSet<PathBuf>,
}

impl Checkout {
    /// The one that `root` lies in.
    pub fn around(root: &Path) -> Result<Self, Failure> {
        let (repository, _) = Repository::enclosing(root)?;
        let top: PathBuf = repository.file(b"").components().collect();
        let listing = repository.run(&["ls-files", "-z"], &[])?;
        let tracked = records(&listing).map(|name| repository.file(name)).collect();
        Ok(Self { repository, top, tracked })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Whether a real path is a tracked file, a folder with one in it, or a part of a submodule.
    pub fn tracks(&self, path: &Path) -> bool {
        let next = self.tracked.range(path.to_owned()..).next();
        path.starts_with(&self.top) && next.is_some_and(|file| file.starts_with(path))
            || path.ancestors().any(|folder| self.tracked.contains(folder))
    }

    /// The fix, if history may have been cut short by a shallow clone.
    pub fn how_to_deepen(&self) -> Option<&'static str> {
        self.repository.shallow.then_some(UNSHALLOW)
    }

    /// The variables that would point git at this repository from anywhere.
    pub fn locating_variables(&self) -> Result<Vec<String>, Failure> {
        let names = self.repository.run(&["rev-parse", "--local-env-vars"], &[])?;
        Ok(String::from_utf8_lossy(&names).lines().map(str::to_owned).collect())
    }

    /// The last `most` commits along first parents up to the ref `last`, oldest first.
    pub fn first_parents(&self, last: &str, most: usize) -> Result<Vec<Commit>, Failure> {
        let last = revisions::commit(&self.repository, last)?;
        let limit = format!("--max-count={}", most.min(i32::MAX as usize));
        let format = ["--encoding=UTF-8", "--format=%x00%s%x00"];
        let arguments =
            [&["rev-list", "--first-parent", "--reverse", &limit], &format[..], &[&last, "--"]];
        let listing = self.repository.run(&arguments.concat(), &[])?;
        let listing = String::from_utf8_lossy(&listing);
        let parts: Vec<&str> = listing.split('\0').collect();
        let commit = |[header, subject]: &[&str; 2]| {
            let id = header.trim().strip_prefix("commit ").ok_or_else(|| garbled("rev-list"))?;
            Ok(Commit { id: id.to_owned(), subject: (*subject).to_owned() })
        };
        parts.as_chunks().0.iter().map(commit).collect()
    }

    /// Makes `folder` a clone at `commit`, or moves the clone that it is there. Untracked files stay.
    /// Returns the submodules that are left empty, since the user has no copy of them.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<Vec<PathBuf>, Failure> {
        let mut empty = Vec::new();
        check_out(&self.repository, commit, folder, &mut empty)?;
        Ok(empty)
    }
}

fn check_out(
    source: &Repository,
    commit: &str,
    folder: &Path,
    empty: &mut Vec<PathBuf>,
) -> Result<(), Failure> {
    let clone = Repository::at(folder);
    if !folder.join(".git").is_dir() {
        create(source, &clone, folder)?;
    }
    let wanted = submodules(source, commit)?;
    // Git would leave the files of a submodule that is gone.
    let index = clone.run(&["ls-files", "-z", "--stage"], &[])?;
    for ([mode, _, _], name) in records(&index).filter_map(fields_and_name) {
        let place = clone.file(name);
        if mode == mode::SUBMODULE && !wanted.iter().any(|(kept, _)| kept == name) && place.is_dir()
        {
            fs::remove_dir_all(&place).map_err(|error| unwritable(&place, &error))?;
        }
    }
    clone.run(&["checkout", "--quiet", "--force", "--detach", commit, "--"], &[])?;
    // Some versions of git succeed without the files whose content a partial clone lacks.
    if !clone.run(&["ls-files", "--deleted"], &[])?.is_empty() {
        return Err(Failure(format!(
            "this clone lacks files of commit {commit}; {FETCH_EVERYTHING}"
        )));
    }
    for (name, commit) in wanted {
        match source.submodule(&name) {
            Some(copy) => check_out(&copy, &commit, &clone.file(&name), empty)?,
            None => empty.push(source.file(&name)),
        }
    }
    Ok(())
}

/// The name and the commit of each submodule of `commit`.
fn submodules(source: &Repository, commit: &str) -> Result<Vec<(Vec<u8>, String)>, Failure> {
    let tree = source.run(&["ls-tree", "-r", "-z", commit], &[])?;
    let entries = records(&tree).filter_map(fields_and_name);
    let submodules = entries.filter(|([mode, _, _], _)| *mode == mode::SUBMODULE);
    Ok(submodules.map(|([_, _, commit], name)| (name.to_vec(), commit.to_owned())).collect())
}

fn create(source: &Repository, clone: &Repository, folder: &Path) -> Result<(), Failure> {
    let ask = |arguments: &[&str]| {
        source
            .run(&[&["rev-parse"], arguments].concat(), &[])
            .map(|line| line.trim_ascii_end().to_vec())
    };
    let place_of = |name: &str| ask(&["--git-path", name]).map(|path| source.file(&path));
    let append = |name: &str, content: &[u8]| {
        let file = folder.join(".git").join(name);
        let made = fs::create_dir_all(file.parent().unwrap_or(folder));
        let opened = made.and_then(|()| fs::File::options().create(true).append(true).open(&file));
        opened
            .and_then(|mut opened| opened.write_all(content))
            .map_err(|error| unwritable(&file, &error))
    };

    fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    let hash =
        format!("--object-format={}", String::from_utf8_lossy(&ask(&["--show-object-format"])?));
    clone.run(&["init", "--quiet", "--template=", &hash], &[])?;
    append("config", SETTINGS.as_bytes())?;
    let objects = place_of("objects")?;
    append("objects/info/alternates", &names::quoted_line(objects.as_os_str().as_encoded_bytes()))?;
    for name in ["shallow", "info/exclude"] {
        if let Ok(content) = fs::read(place_of(name)?) {
            append(name, &content)?;
        }
    }
    // Many builds take their version from the nearest tag.
    let tags = source
        .run(&["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"], &[])?;
    clone.run(&["update-ref", "--stdin"], &tags).map(drop)
}

fn unwritable(file: &Path, error: &io::Error) -> Failure {
    Failure(format!("cannot write {}: {error}", file.display()))
}
