//! What the place of a report under Bazel's `testlogs` says. A test program that writes its own
//! `test.xml` does not name its target there.

use std::path::Path;

use testwake_model::Outcome;

use super::{Case, Report};

/// Bazel's spelling of the label `//pkg:name` in paths and reports: `pkg/name`.
pub(super) fn spelling(label: &str) -> Option<String> {
    let (repository, rest) = label.split_once("//")?;
    let (package, name) = rest.split_once(':')?;
    let external = match repository {
        "" => ["", ""],
        _ => ["external", repository.strip_prefix("@@")?],
    };
    let parts = external.into_iter().chain([package, name]).filter(|it| !it.is_empty());
    Some(Vec::from_iter(parts).join("/"))
}

/// `pkg/name` for the case that Bazel calls `pkg/name_shard_1/2`.
pub(super) fn without_shard(name: &str) -> Option<&str> {
    Some(name.rsplit_once("_shard_")?.0)
}

/// Whether it is `shard_1_of_2`, `run_1_of_3`, both joined, or the folder of failed attempts.
fn is_part_of_a_test(folder: &str) -> bool {
    let words: Vec<&str> = folder.split('_').collect();
    let is_count = |words: &[&str]| match words {
        ["shard" | "run", one, "of", all] => [one, all].iter().all(|it| it.parse::<u32>().is_ok()),
        _ => false,
    };
    folder == "test_attempts" || words.chunks(4).all(is_count)
}

fn target_at(file: &Path) -> Option<String> {
    let folders: Vec<&str> = file.parent()?.iter().flat_map(|it| it.to_str()).collect();
    let is_bazels = file.ends_with("test.xml") || folders.last() == Some(&"test_attempts");
    let link = folders.iter().rposition(|it| it.ends_with("-testlogs"));
    let top = link.or_else(|| folders.iter().position(|&it| it == "testlogs"))?;
    let mut below = &folders[top + 1..];
    while let [target @ .., last] = below
        && is_part_of_a_test(last)
    {
        below = target;
    }
    is_bazels.then(|| below.join("/"))
}

/// A program can write a clean report and then crash. Bazel's own verdict lies beside the report:
/// a protocol buffer whose second field says whether the test passed.
fn has_failed(file: &Path) -> bool {
    let status = std::fs::read(file.with_file_name("test.cache_status")).unwrap_or_default();
    matches!(status[..], [0x08, _, 0x10, 0, ..])
}

impl Report {
    /// Gives the cases to the target whose log folder holds `file`, and returns its spelling.
    pub fn place_in_testlogs(&mut self, file: &Path) -> Option<String> {
        let target = target_at(file)?;
        let outcome = if has_failed(file) { Outcome::Failed } else { Outcome::Skipped };
        if outcome == Outcome::Failed || self.cases.is_empty() {
            let (suites, classname, name) = (Vec::new(), String::new(), target.clone());
            let (file, target) = (None, None);
            let (continues, seconds) = (false, 0.0);
            let exact_name = String::clone(&name);
            let case = Case {
                suites,
                classname,
                name,
                exact_name,
                file,
                target,
                continues,
                outcome,
                seconds,
            };
            self.cases.push(case);
        }
        self.cases.iter_mut().for_each(|case| case.target = Some(target.clone()));
        Some(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reports_place_names_its_target() {
        for (file, target) in [
            ("/w/bazel-testlogs/a/b/t/test.xml", Some("a/b/t")),
            ("/w/bazel-testlogs/testlogs/t/test.xml", Some("testlogs/t")),
            ("/o/k8-opt/testlogs/t/shard_1_of_2_run_2_of_3/test.xml", Some("t")),
            ("/w/bazel-testlogs/run_it/run_1_of_2/test_attempts/attempt_1.xml", Some("run_it")),
            ("/w/bazel-testlogs/a/t/test.outputs/other.xml", None),
            ("/w/build/a/t/test.xml", None),
        ] {
            assert_eq!(target_at(Path::new(file)).as_deref(), target, "{file}");
        }
        assert_eq!(spelling("@@zlib+//:t").as_deref(), Some("external/zlib+/t"));
    }
}
