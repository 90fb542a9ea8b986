//! SQLite's failures in the user's terms.

use std::path::{Path, PathBuf};

use rusqlite::{ErrorCode, ffi};

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct StoreError {
    path: PathBuf,
    problem: String,
}

impl From<StoreError> for testwake_model::Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
}

impl StoreError {
    /// The message without the file's name.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    pub(crate) fn new(path: &Path, problem: impl ToString) -> Self {
        Self { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn damaged(path: &Path, sign: &str) -> Self {
        Self::new(path, format!("the store is damaged, as {sign}; move it aside and record again"))
    }

    pub(crate) fn newer(path: &Path, format: u32) -> Self {
        let problem = format!(
            "the store has format {format}, and this testwake reads up to {FORMAT}; \
             upgrade testwake, or move the file aside"
        );
        Self::new(path, problem)
    }

    pub(crate) fn sqlite(path: &Path, error: rusqlite::Error) -> Self {
        if error == rusqlite::Error::QueryReturnedNoRows {
            return Self::damaged(path, "a part is missing");
        }
        if error.sqlite_error().is_some_and(|it| it.extended_code.get() == ffi::SQLITE_IOERR_DATA) {
            return Self::damaged(path, "a page does not match its checksum");
        }
        let advice = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "free some disk space",
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "make the file and its folder writable"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "another process has held it for a minute; try again when that ends"
            }
            Some(ErrorCode::SystemIoFailure) => "check the disk and its free space",
            _ => "the store may be damaged; move it aside and record again",
        };
        Self::new(path, format!("{error}; {advice}"))
    }
}
