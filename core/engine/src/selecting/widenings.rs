//! Tells where a build's graph has more edges than a selected test is known to need.

use testwake_ecosystem::describing::Build;
use testwake_graph::{Provenance, Wave};
use testwake_model::{Fallback, FallbackKind, Result};

use crate::changes::ChangeSet;
use crate::view::View;

/// Says which of the build's widenings the change runs into.
pub(super) fn name_widenings(
    view: &View<'_>,
    waves: &[Wave<'_>],
    changes: &mut ChangeSet,
) -> Result<()> {
    let Some(Build { graph, .. }) = view.source.build() else { return Ok(()) };
    let by_code = view.code.is_some();
    for (unit, message) in if by_code { &graph.code_widenings } else { &graph.widenings } {
        for wave in waves.iter().filter(|wave| !wave.tests.is_empty()) {
            if wave.provenance.find(unit)?.is_some()
                && (!by_code || still_counts(view, wave, unit)?)
            {
                changes.fallbacks.insert(Fallback::new(
                    FallbackKind::Widened,
                    Some(unit),
                    message.clone(),
                ));
            }
        }
    }
    Ok(())
}

/// False if traces have taken a widening's place for all of a wave's tests.
fn still_counts(view: &View<'_>, wave: &Wave<'_>, unit: &str) -> Result<bool> {
    let behind = Provenance::derive(&view.graph, [unit])?;
    let mut counts = behind.nodes().len() == 1;
    for &test in &wave.tests {
        counts |= behind.find(wave.provenance.nodes()[test as usize].id())?.is_some();
    }
    Ok(counts)
}
