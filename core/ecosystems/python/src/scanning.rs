//! Python's analysis, in the form that a cached scan needs.

use testwake_ecosystem::scanning::{Analysis, Linked, LinkedFile, SourceFile};
use testwake_graph::PageError;
use testwake_model::Result;

use crate::analysis::{self, Facts, Watch, ids};

pub struct PythonAnalysis;

impl Analysis for PythonAnalysis {
    type Facts = Facts;
    type Links = analysis::LinkedFile;

    const VERSION: u32 = 4;

    fn is_source(path: &str) -> bool {
        path.ends_with(".py")
    }

    fn extract(_path: &str, bytes: &[u8]) -> Facts {
        analysis::extract(bytes)
    }

    fn opaque(error: String, bytes: &[u8]) -> Facts {
        Facts::opaque(error, bytes)
    }

    fn error(facts: &Facts) -> Option<String> {
        facts.error.clone()
    }

    fn link(&self, sources: &[(&str, &Facts)]) -> Linked<Self::Links> {
        let sources: Vec<_> =
            sources.iter().map(|&(path, facts)| analysis::Source { path, facts }).collect();
        let analysis::Linked { ids, edges, files, hooks, packages } = analysis::link(&sources);
        let split = |mut links: analysis::LinkedFile| {
            let watches = std::mem::take(&mut links.watches);
            LinkedFile {
                units: std::mem::take(&mut links.units),
                notes: if watches.is_empty() {
                    Vec::new()
                } else {
                    testwake_graph::encode(&watches)
                },
                links,
            }
        };
        Linked {
            ids,
            edges,
            files: files.into_iter().map(split).collect(),
            global_units: vec![(ids::HOOKS.to_owned(), hooks)],
            packages,
            index: None,
        }
    }
}

/// The functions of a source whose calls the tracer must delimit.
pub fn watches(file: &SourceFile) -> Result<Vec<Watch>> {
    if file.notes.is_empty() {
        return Ok(Vec::new());
    }
    Ok(postcard::from_bytes(&file.notes).map_err(|_| PageError::damaged())?)
}
