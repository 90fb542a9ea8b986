//! Python's analysis, in the form that a cached scan needs.

use serde::{Deserialize, Serialize};
use testwake_ecosystem::scanning::{Analysis, Linked, LinkedFile, SourceFile};
use testwake_graph::PageError;
use testwake_model::Result;

use crate::analysis::{self, Facts, Loading, Watch, ids};

pub struct PythonAnalysis;

impl Analysis for PythonAnalysis {
    type Facts = Facts;
    type Links = analysis::LinkedFile;

    const VERSION: u32 = 6;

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
            let notes =
                Notes { watches: std::mem::take(&mut links.watches), loading: links.loading };
            LinkedFile {
                units: std::mem::take(&mut links.units),
                notes: if notes == Notes::default() {
                    Vec::new()
                } else {
                    testwake_graph::encode(&notes)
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

/// What the plugin must know of a source before it is imported.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    pub watches: Vec<Watch>,
    pub loading: Loading,
}

impl Notes {
    pub fn of(file: &SourceFile) -> Result<Self> {
        if file.notes.is_empty() {
            return Ok(Self::default());
        }
        Ok(postcard::from_bytes(&file.notes).map_err(|_| PageError::damaged())?)
    }
}
