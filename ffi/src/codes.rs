//! The enums of replies, and their names in JSON. Numbers are only added.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use testwake::{Cause, FallbackKind, Origin, Reason, Verdict};

use crate::input;

/// How much of the suite a selection holds. This enum never changes.
#[repr(u32)]
pub enum tw_verdict {
    /// The listed tests.
    TW_VERDICT_SUBSET = 0,
    /// No test.
    TW_VERDICT_NONE = 1,
    /// The whole suite, with any test that testwake does not know. Every known test is listed.
    TW_VERDICT_ALL = 2,
}

/// Why a test is selected. Run it whatever the value.
#[repr(u32)]
pub enum tw_cause {
    /// A cause that has no number of its own.
    TW_CAUSE_OTHER = 0,
    /// A changed unit reaches it.
    TW_CAUSE_CHANGE = 1,
    /// It failed last time, has never passed, or is marked to always run.
    TW_CAUSE_ALWAYS_RUN = 2,
    /// A doubt selects it; the selection's fallbacks name the doubt.
    TW_CAUSE_FALLBACK = 3,
    /// A rule of the manifest maps a changed path to it.
    TW_CAUSE_RULE = 4,
}

/// Why a test is selected or skipped. Read `selected` to tell which.
#[repr(u32)]
pub enum tw_reason {
    /// A reason that has no number of its own; the summary gives it in words.
    TW_REASON_OTHER = 0,
    /// Selected, as for the cause of the same name; so are the next three.
    TW_REASON_CHANGE = 1,
    TW_REASON_ALWAYS_RUN = 2,
    TW_REASON_FALLBACK = 3,
    TW_REASON_RULE = 4,
    /// Skipped: affected, but beyond the cap.
    TW_REASON_CAPPED = 5,
    /// Skipped: it passed earlier on these very inputs.
    TW_REASON_ALREADY_PASSED = 6,
    /// Skipped: it depends on nothing.
    TW_REASON_NO_EDGES = 7,
    /// Skipped: no change reaches its component.
    TW_REASON_OUT_OF_SCOPE = 8,
    /// Skipped: no change reaches it.
    TW_REASON_UNREACHED = 9,
    /// Skipped: another shard runs it.
    TW_REASON_OTHER_SHARD = 10,
}

/// The kind of doubt behind a fallback. The selection is already widened for it, whatever the value.
#[repr(u32)]
pub enum tw_fallback_kind {
    /// A doubt that has no number of its own; the message gives it in words.
    TW_FALLBACK_OTHER = 0,
    /// A changed path that the graph does not know.
    TW_FALLBACK_UNKNOWN_PATH = 1,
    /// A symbol that its file does not have, so the whole file counts as changed.
    TW_FALLBACK_UNKNOWN_SYMBOL = 2,
    /// Git could not say what changed.
    TW_FALLBACK_GIT = 3,
    /// The manifest is invalid, missing or changed, or names no test.
    TW_FALLBACK_MANIFEST = 4,
    /// A changed path under a fallback glob that no rule matches.
    TW_FALLBACK_UNREVIEWED = 5,
    /// A changed path that the graph does not know, in a component.
    TW_FALLBACK_COMPONENT = 6,
    /// The build tree is missing or out of date, or its definition changed.
    TW_FALLBACK_BUILD = 7,
    /// Something that analysis cannot see through.
    TW_FALLBACK_WIDENED = 8,
    /// A changed unit that tests depended on when they passed, and do not now.
    TW_FALLBACK_LOST_EDGE = 9,
    /// The request asked for every test.
    TW_FALLBACK_REQUESTED = 10,
    /// The store cannot be used, and nothing is recorded.
    TW_FALLBACK_STORE = 11,
    /// A changed path that no watched test used. The other tests run. Since revision 2.
    TW_FALLBACK_UNOBSERVED = 12,
}

/// How an edge is known. An edge counts whatever the value.
#[repr(u32)]
pub enum tw_origin {
    /// From reading sources or build files.
    TW_ORIGIN_STATIC = 0,
    /// From watching a test run.
    TW_ORIGIN_RUNTIME = 1,
    /// Stated by a person.
    TW_ORIGIN_MANUAL = 2,
}

impl From<Verdict> for tw_verdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Subset => Self::TW_VERDICT_SUBSET,
            Verdict::None => Self::TW_VERDICT_NONE,
            Verdict::All => Self::TW_VERDICT_ALL,
        }
    }
}

impl From<Cause> for tw_cause {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Change => Self::TW_CAUSE_CHANGE,
            Cause::AlwaysRun => Self::TW_CAUSE_ALWAYS_RUN,
            Cause::Fallback => Self::TW_CAUSE_FALLBACK,
            Cause::Rule => Self::TW_CAUSE_RULE,
            _ => Self::TW_CAUSE_OTHER,
        }
    }
}

impl From<Reason> for tw_reason {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Change => Self::TW_REASON_CHANGE,
            Reason::AlwaysRun => Self::TW_REASON_ALWAYS_RUN,
            Reason::Fallback => Self::TW_REASON_FALLBACK,
            Reason::Rule => Self::TW_REASON_RULE,
            Reason::Capped => Self::TW_REASON_CAPPED,
            Reason::AlreadyPassed => Self::TW_REASON_ALREADY_PASSED,
            Reason::NoEdges => Self::TW_REASON_NO_EDGES,
            Reason::OutOfScope => Self::TW_REASON_OUT_OF_SCOPE,
            Reason::Unreached => Self::TW_REASON_UNREACHED,
            Reason::OtherShard => Self::TW_REASON_OTHER_SHARD,
            _ => Self::TW_REASON_OTHER,
        }
    }
}

impl From<FallbackKind> for tw_fallback_kind {
    fn from(kind: FallbackKind) -> Self {
        match kind {
            FallbackKind::UnknownPath => Self::TW_FALLBACK_UNKNOWN_PATH,
            FallbackKind::UnknownSymbol => Self::TW_FALLBACK_UNKNOWN_SYMBOL,
            FallbackKind::Git => Self::TW_FALLBACK_GIT,
            FallbackKind::Manifest => Self::TW_FALLBACK_MANIFEST,
            FallbackKind::Unreviewed => Self::TW_FALLBACK_UNREVIEWED,
            FallbackKind::Component => Self::TW_FALLBACK_COMPONENT,
            FallbackKind::Build => Self::TW_FALLBACK_BUILD,
            FallbackKind::Widened => Self::TW_FALLBACK_WIDENED,
            FallbackKind::LostEdge => Self::TW_FALLBACK_LOST_EDGE,
            FallbackKind::Requested => Self::TW_FALLBACK_REQUESTED,
            FallbackKind::Store => Self::TW_FALLBACK_STORE,
            FallbackKind::Unobserved => Self::TW_FALLBACK_UNOBSERVED,
            _ => Self::TW_FALLBACK_OTHER,
        }
    }
}

impl From<Origin> for tw_origin {
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Static => Self::TW_ORIGIN_STATIC,
            Origin::Runtime => Self::TW_ORIGIN_RUNTIME,
            Origin::Manual => Self::TW_ORIGIN_MANUAL,
        }
    }
}

/// `names` are in order of number.
pub(crate) unsafe fn name<Enum>(
    value: MaybeUninit<Enum>,
    names: &[&'static CStr],
) -> *const c_char {
    names.get(unsafe { input::number(value) } as usize).unwrap_or(&c"unknown").as_ptr()
}

/// A verdict's name in JSON; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_verdict_name(verdict: MaybeUninit<tw_verdict>) -> *const c_char {
    unsafe { name(verdict, &[c"subset", c"none", c"all"]) }
}

/// A cause's name in JSON; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_cause_name(cause: MaybeUninit<tw_cause>) -> *const c_char {
    unsafe { name(cause, &[c"other", c"change", c"always_run", c"fallback", c"rule"]) }
}

/// A reason's name in JSON; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_reason_name(reason: MaybeUninit<tw_reason>) -> *const c_char {
    let names = [
        c"other",
        c"change",
        c"always_run",
        c"fallback",
        c"rule",
        c"capped",
        c"already_passed",
        c"no_edges",
        c"out_of_scope",
        c"unreached",
        c"other_shard",
    ];
    unsafe { name(reason, &names) }
}

/// A fallback kind's name in JSON; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_fallback_kind_name(
    kind: MaybeUninit<tw_fallback_kind>,
) -> *const c_char {
    let names = [
        c"other",
        c"unknown_path",
        c"unknown_symbol",
        c"git",
        c"manifest",
        c"unreviewed",
        c"component",
        c"build",
        c"widened",
        c"lost_edge",
        c"requested",
        c"store",
        c"unobserved",
    ];
    unsafe { name(kind, &names) }
}

/// An origin's name in JSON; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_origin_name(origin: MaybeUninit<tw_origin>) -> *const c_char {
    unsafe { name(origin, &[c"static", c"runtime", c"manual"]) }
}
