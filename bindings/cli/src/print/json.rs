//! Replies for programs. Their bytes are the same on a terminal and in a pipe.

use std::io::{self, Write};

use serde::Serialize;
use testwake::{Cause, Fallback, Selection, Verdict};

pub fn json(out: &mut impl Write, reply: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, reply)?;
    writeln!(out)
}

/// The part of a selection that an agent acts on, since it pays for each token.
#[derive(Serialize)]
struct AgentReply<'a> {
    version: u32,
    id: &'a str,
    verdict: Verdict,
    changed: &'a [String],
    tests: Vec<AgentTest<'a>>,
    untested: &'a [String],
    fallbacks: &'a [Fallback],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    collect: &'a [String],
    /// An agent may never see the warning on standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    capped: Option<usize>,
}

#[derive(Serialize)]
struct AgentTest<'a> {
    id: &'a str,
    cause: Cause,
    why: &'a str,
}

pub fn agent(out: &mut impl Write, selection: &Selection) -> io::Result<()> {
    let tests = selection.tests.iter().map(|test| AgentTest {
        id: &test.id,
        cause: test.cause,
        why: test.why.as_deref().unwrap_or_default(),
    });
    let reply = AgentReply {
        version: selection.version,
        id: &selection.id,
        verdict: selection.verdict,
        changed: &selection.changed,
        tests: tests.collect(),
        untested: selection.untested.as_deref().unwrap_or_default(),
        fallbacks: &selection.fallbacks,
        collect: &selection.collect,
        capped: Some(selection.stats.tests_capped).filter(|&capped| capped > 0),
    };
    serde_json::to_writer(&mut *out, &reply)?;
    writeln!(out)
}
