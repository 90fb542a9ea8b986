//! Option structs, and the requests that they stand for.
//!
//! A new field goes at the end and into `FIELDS`, has zero for its default, and leaves no padding
//! after it: an older library would read the padding as an option that it does not know.

use std::ffi::c_char;
use std::mem::{MaybeUninit, offset_of};

use testwake::{Changes, Ordering, ScanRequest, SelectRequest, Semiring};

use crate::input::{self, Options, choice, optional_text, text, texts};
use crate::status::{Failure, Result};

/// What counts as changed.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum tw_changes {
    /// What changed since each test last passed. Not in memory.
    TW_CHANGES_SINCE_LAST_PASS = 0,
    /// Exactly `files`.
    TW_CHANGES_FILES = 1,
    /// What changed since each test last passed, and since the merge base of `base` and `head`.
    /// Not in memory.
    TW_CHANGES_BASE = 2,
    /// Nothing in particular: every test is selected.
    TW_CHANGES_ALL = 3,
}

/// What a selected test's `value` holds.
#[repr(u32)]
#[expect(dead_code, reason = "only C names these")]
pub enum tw_semiring {
    /// 1.
    TW_SEMIRING_BOOLEAN = 0,
    /// The highest product of confidences along a path; 1 if it needs no path.
    TW_SEMIRING_VITERBI = 1,
    /// The lowest sum of distances along a path; 0 if it needs no path.
    TW_SEMIRING_TROPICAL = 2,
    /// Expected seconds.
    TW_SEMIRING_COST = 3,
}

/// The order of a selection's tests. Ties go by id.
#[repr(u32)]
#[expect(dead_code, reason = "only C names these")]
pub enum tw_ordering {
    /// By id, bytewise.
    TW_ORDERING_DETERMINISTIC = 0,
    /// By mean duration, longest first.
    TW_ORDERING_DURATION = 1,
    /// The likeliest failure first.
    TW_ORDERING_PREDICTIVE = 2,
}

/// A flag of tw_select_options: do not save the selection for tw_explain_saved.
pub const TW_SELECT_NO_SAVE: u32 = 1;

/// A flag of tw_select_options: fill in each test's `why` and the selection's `untested`.
pub const TW_SELECT_REASONS: u32 = 2;

/// A request for the tests that a change can affect.
#[repr(C)]
pub struct tw_select_options {
    /// sizeof(tw_select_options).
    size: usize,
    changes: MaybeUninit<tw_changes>,
    /// TW_SELECT_* flags.
    flags: u32,
    /// For TW_CHANGES_FILES: paths, folders or `path::symbol` ids. NULL if there are none.
    files: *const *const c_char,
    file_count: usize,
    /// For TW_CHANGES_BASE: a git ref.
    base: *const c_char,
    /// For TW_CHANGES_BASE: a git ref, or NULL for the working tree.
    head: *const c_char,
    /// A manifest that must exist, or NULL for the root's `impacted_tests.json` if there is one.
    manifest: *const c_char,
    semiring: MaybeUninit<tw_semiring>,
    ordering: MaybeUninit<tw_ordering>,
    /// Keeps this many tests of a predictive ranking; 0 for no cap. Always-run tests all stay.
    max_tests: usize,
    /// Keeps the start of a predictive ranking that fits in this many seconds; 0 for no cap.
    budget: f64,
    /// Keeps part `shard_index`, from 1, of `shard_count` parts, by id; both 0 for all.
    /// Since revision 1.
    shard_index: u32,
    shard_count: u32,
    /// One of the manifest's suites, or NULL for all. Since revision 2.
    suite: *const c_char,
}

unsafe impl Options for tw_select_options {
    const FIELDS: &[usize] = &[
        offset_of!(Self, changes),
        offset_of!(Self, flags),
        offset_of!(Self, files),
        offset_of!(Self, file_count),
        offset_of!(Self, base),
        offset_of!(Self, head),
        offset_of!(Self, manifest),
        offset_of!(Self, semiring),
        offset_of!(Self, ordering),
        offset_of!(Self, max_tests),
        offset_of!(Self, budget),
        offset_of!(Self, shard_index),
        offset_of!(Self, shard_count),
        offset_of!(Self, suite),
    ];
}

impl tw_select_options {
    pub(crate) unsafe fn request(given: *const Self) -> Result<SelectRequest> {
        let semirings = [Semiring::Boolean, Semiring::Viterbi, Semiring::Tropical, Semiring::Cost];
        let orderings = [Ordering::Deterministic, Ordering::Duration, Ordering::Predictive];
        let options = unsafe { input::options(given) }?;
        input::check_flags(options.flags, TW_SELECT_NO_SAVE | TW_SELECT_REASONS)?;
        let mut request = SelectRequest::default();
        unsafe {
            request.changes = options.changes()?;
            request.semiring = choice("semiring", options.semiring, 0, &semirings)?;
            request.ordering = choice("ordering", options.ordering, 0, &orderings)?;
            request.manifest = optional_text("manifest", options.manifest)?.map(Into::into);
            request.suite = optional_text("suite", options.suite)?.map(Into::into);
        }
        request.max_tests = Some(options.max_tests).filter(|&it| it != 0);
        request.budget = Some(options.budget).filter(|&it| it != 0.0);
        if (options.shard_index, options.shard_count) != (0, 0) {
            let shard = format!("{}/{}", options.shard_index, options.shard_count);
            request.shard = Some(shard.parse().map_err(Failure::usage)?);
        }
        request.save = options.flags & TW_SELECT_NO_SAVE == 0;
        request.reasons = options.flags & TW_SELECT_REASONS != 0;
        Ok(request)
    }

    /// A change that is stated and then ignored could lose a test, so it is an error.
    unsafe fn changes(&self) -> Result<Changes> {
        use tw_changes::*;
        let kinds = [TW_CHANGES_SINCE_LAST_PASS, TW_CHANGES_FILES, TW_CHANGES_BASE, TW_CHANGES_ALL];
        let kind = unsafe { choice("changes", self.changes, 0, &kinds) }?;
        if kind != TW_CHANGES_FILES && (self.file_count != 0 || !self.files.is_null()) {
            return Err(Failure::usage("`files` is set, so set `changes` to TW_CHANGES_FILES"));
        }
        if kind != TW_CHANGES_BASE && !(self.base.is_null() && self.head.is_null()) {
            let message = "`base` or `head` is set, so set `changes` to TW_CHANGES_BASE";
            return Err(Failure::usage(message));
        }
        Ok(match kind {
            TW_CHANGES_SINCE_LAST_PASS => Changes::SinceLastPass,
            TW_CHANGES_FILES => {
                Changes::Files(unsafe { texts("files", self.files, self.file_count) }?)
            }
            TW_CHANGES_BASE => Changes::Base {
                base: unsafe { text("base", self.base) }?.to_owned(),
                head: unsafe { optional_text("head", self.head) }?.map(Into::into),
            },
            TW_CHANGES_ALL => Changes::All,
        })
    }
}

/// A request to bring the graph up to date. What is NULL is as remembered, in the manifest, or
/// detected.
#[repr(C)]
pub struct tw_scan_options {
    /// sizeof(tw_scan_options).
    size: usize,
    /// "pytest", "jest", "vitest", "node", "ctest", "meson", "bazel" or "command".
    runner: *const c_char,
    /// The build tree of CMake or Meson.
    build_dir: *const c_char,
    /// As in tw_select_options.
    manifest: *const c_char,
    /// As in tw_select_options. Since revision 2.
    suite: *const c_char,
}

unsafe impl Options for tw_scan_options {
    const FIELDS: &[usize] = &[
        offset_of!(Self, runner),
        offset_of!(Self, build_dir),
        offset_of!(Self, manifest),
        offset_of!(Self, suite),
    ];
}

impl tw_scan_options {
    pub(crate) unsafe fn request(given: *const Self) -> Result<ScanRequest> {
        let runner = |name: &str| {
            serde_json::from_value(name.into())
                .map_err(|error| Failure::usage(format!("`runner` is invalid: {error}")))
        };
        let mut request = ScanRequest::default();
        unsafe {
            let options = input::options(given)?;
            request.runner = optional_text("runner", options.runner)?.map(runner).transpose()?;
            request.build_dir = optional_text("build_dir", options.build_dir)?.map(Into::into);
            request.manifest = optional_text("manifest", options.manifest)?.map(Into::into);
            request.suite = optional_text("suite", options.suite)?.map(Into::into);
        }
        Ok(request)
    }
}
