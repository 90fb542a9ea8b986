//! Writes a manifest to start from.

use std::fs::File;
use std::io::{ErrorKind, Write};

use serde_json::Value;
use testwake_ecosystem::{Certainty, Setup};
use testwake_engine::policy::Policy;
use testwake_model::{Error, REPLY_VERSION, Result};
use testwake_policy::{FILE_NAME, RunnerSettings};
use testwake_project::{Project, paths, tree};

use super::{Initialized, ignoring};
use crate::ecosystems;
use crate::setups::{Setups, detect_in};
use crate::status::ScanRequest;

/// Suites are looked for this many folders below the root.
const DEEPEST: usize = 2;

pub fn init(project: &Project, request: &ScanRequest) -> Result<Initialized> {
    let file = request
        .manifest
        .as_ref()
        .map_or_else(|| project.root().join(FILE_NAME), |it| project.locate(it));
    let policy = Policy::read(project, Some(&file));
    let is_told = request.runner.is_some() || request.build_dir.is_some();
    let mut setups = if is_told { Vec::new() } else { find_suites(project, &policy)? };
    if setups.len() < 2 && setups.iter().all(|setup| setup.folder == ".") {
        let alone = Setups { project, policy: &policy, settings: &RunnerSettings::default() };
        setups = vec![alone.required(request.runner, request.build_dir.as_deref())?];
    }
    let (runners, suites) = match &setups[..] {
        [only] => (format!("\"runner\": {{{}}}", keys(project, only)), Vec::new()),
        _ => {
            let names: Vec<String> = setups.iter().map(|setup| name(setup, &setups)).collect();
            let entry = |(setup, name): (&Setup, &String)| {
                format!(
                    "    {{\"name\": {}, {}}}",
                    Value::from(name.as_str()),
                    keys(project, setup)
                )
            };
            let entries: Vec<String> = setups.iter().zip(&names).map(entry).collect();
            (format!("\"suites\": [\n{}\n  ]", entries.join(",\n")), names)
        }
    };
    let ignore_globs = ignoring::housekeeping(&tree::paths(project)?);
    let ignored = format!("{:#}", Value::from(ignore_globs.clone())).replace('\n', "\n  ");
    let lists = [
        ("unconditional", "[]"),
        ("rules", "[]"),
        ("ignore_globs", &ignored),
        ("checks", "[]"),
        ("scans", "[]"),
    ];
    let lists = lists.map(|(key, list)| format!(",\n  \"{key}\": {list}"));
    let text = format!("{{\n  \"version\": 1,\n  {runners}{}\n}}\n", lists.concat());
    let written = File::create_new(&file).and_then(|mut new| new.write_all(text.as_bytes()));
    written
        .map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                std::io::Error::new(error.kind(), "it exists already, and is left as it is")
            }
            _ => error,
        })
        .map_err(Error::io(&file))?;
    Ok(Initialized {
        version: REPLY_VERSION,
        manifest: file,
        runner: setups[0].kind,
        suites,
        ignore_globs,
    })
}

/// The suites of the root, and those of its subfolders that no suite of the same ecosystem holds.
fn find_suites(project: &Project, policy: &Policy) -> Result<Vec<Setup>> {
    let files = tree::paths(project)?;
    let all_folders = files.iter().flat_map(|path| paths::folders_of(path));
    let mut folders: Vec<&str> =
        all_folders.filter(|folder| folder.matches('/').count() < DEEPEST).collect();
    folders.sort_unstable_by_key(|&folder| (folder != ".", folder));
    folders.dedup();
    let (mut setups, mut exclusive) = (Vec::<Setup>::new(), Vec::new());
    for folder in folders {
        let holds = |outer: &str| {
            outer == "." || folder == outer || paths::folders_of(folder).any(|it| it == outer)
        };
        for detected in detect_in(project, folder)? {
            let ecosystem = ecosystems::of(detected.kind);
            let is_held = |setup: &Setup| {
                ecosystems::are_one(setup.kind, detected.kind) && holds(&setup.folder)
            };
            // A subfolder needs a project of its own, and files that only look like tests may be run by
            // another suite.
            let has_project = ecosystem.project_top(&[&project.root().join(folder)]).is_some();
            let is_vague = detected.certainty == Certainty::Possible && !setups.is_empty()
                || folder != "." && !has_project;
            if is_vague
                || setups.iter().any(is_held)
                || exclusive.iter().any(|outer: &&str| holds(outer))
            {
                continue;
            }
            let settings =
                RunnerSettings { dir: Some(folder.to_owned()), ..RunnerSettings::default() };
            setups.push(
                Setups { project, policy, settings: &settings }
                    .of(detected.kind, detected.build_dir),
            );
            exclusive.extend(detected.is_exclusive.then_some(folder));
        }
    }
    Ok(setups)
}

/// Its runner's name, with its folder if another suite has the same runner.
fn name(setup: &Setup, all: &[Setup]) -> String {
    let runner = setup.kind.as_str();
    if setup.folder == "." || all.iter().filter(|other| other.kind == setup.kind).count() == 1 {
        return runner.to_owned();
    }
    format!("{runner}-{}", setup.folder.replace(|it: char| !it.is_alphanumeric(), "-"))
}

fn keys(project: &Project, setup: &Setup) -> String {
    let ecosystem = ecosystems::of(setup.kind);
    let mut keys = format!("\"kind\": \"{}\"", setup.kind.as_str());
    if setup.folder != "." {
        keys += &format!(", \"dir\": {}", Value::from(setup.folder.as_str()));
    }
    if ecosystem.build_dir(project, setup.kind, &setup.folder).is_some() {
        keys += &format!(", \"build_dir\": {}", Value::from(setup.build_dir.as_str()));
    }
    match ecosystem.starter_keys() {
        "" => keys,
        more => format!("{keys}, {more}"),
    }
}
