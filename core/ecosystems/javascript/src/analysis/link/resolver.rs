//! Finds the files that a specifier may stand for. Where runners differ, every candidate counts.

use std::sync::Arc;

use oxc_resolver::{ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery};
use regress::Regex;

use super::disk::{Disk, root_of};
use super::paths::Sought;
use crate::analysis::{Alias, Project, Resolution};

const EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "json"];

/// TypeScript names a source by the file that it compiles to.
const COMPILED: [(&str, &[&str]); 4] = [
    (".js", &[".js", ".ts", ".tsx", ".jsx", ".d.ts"]),
    (".jsx", &[".jsx", ".tsx"]),
    (".mjs", &[".mjs", ".mts", ".d.mts"]),
    (".cjs", &[".cjs", ".cts", ".d.cts"]),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Found {
    /// Relative to the root.
    File(String),
    Package(String),
    Builtin,
    Missing,
}

/// How one of the runner's projects resolves.
struct Scheme<'a> {
    aliases: Vec<(&'a Alias, Option<Regex>)>,
    /// For `import`, which a compiler may turn into `require`, and for `require`.
    resolvers: [ResolverGeneric<Disk>; 2],
}

pub(super) struct Resolver<'a> {
    root: String,
    schemes: Vec<Scheme<'a>>,
}

fn or_default(given: &[String], default: &[&str]) -> Vec<String> {
    if given.is_empty() {
        default.iter().map(|&it| it.to_owned()).collect()
    } else {
        given.to_vec()
    }
}

fn options(
    resolution: &Resolution,
    root: &str,
    condition: &str,
    fields: &[&str],
) -> ResolveOptions {
    let mut condition_names = or_default(&resolution.conditions, &["node"]);
    condition_names.retain(|it| it != "import" && it != "require");
    condition_names.push(condition.to_owned());
    let extensions = or_default(&resolution.extensions, &EXTENSIONS).into_iter();
    let extensions = extensions.chain(["d.ts".to_owned()]);
    let mut modules = resolution.modules.clone();
    if !modules.iter().any(|it| it == "node_modules") {
        modules.insert(0, "node_modules".to_owned());
    }
    ResolveOptions {
        cwd: Some(format!("{root}/").into()),
        tsconfig: Some(TsconfigDiscovery::Auto),
        condition_names,
        extensions: extensions.map(|it| format!(".{}", it.trim_start_matches('.'))).collect(),
        extension_alias: COMPILED.map(|(from, to)| (from.to_owned(), or_default(&[], to))).into(),
        main_fields: or_default(&resolution.main_fields, fields),
        modules,
        roots: vec![format!("{root}/").into()],
        builtin_modules: true,
        node_path: false,
        ..ResolveOptions::default()
    }
}

pub(super) fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// The start of a bare specifier that names its package, with the scope if it has one.
pub fn package_name(specifier: &str) -> &str {
    let parts = if specifier.starts_with('@') { 2 } else { 1 };
    specifier.match_indices('/').nth(parts - 1).map_or(specifier, |(end, _)| &specifier[..end])
}

/// The package that a specifier, or a path within `node_modules`, names.
pub fn package_named(specifier: &str) -> Option<&str> {
    let name = package_name(specifier.rsplit("node_modules/").next()?);
    let is_name = |it: char| it.is_ascii_alphanumeric() || "@/._-".contains(it);
    let valid =
        !name.starts_with(['.', '/']) && !name.starts_with("@/") && name.chars().all(is_name);
    (valid && !name.is_empty()).then_some(name)
}

impl<'a> Scheme<'a> {
    fn new(resolution: &'a Resolution, root: &str, disk: &Disk) -> Self {
        let pattern = |alias: &Alias| match alias {
            Alias::Prefix { .. } => None,
            Alias::Pattern { source, flags, .. } => Regex::with_flags(source, flags.as_str()).ok(),
            Alias::Mapper { source, .. } => Regex::new(source).ok(),
        };
        let import = options(resolution, root, "import", &["module", "main"]);
        let import = ResolverGeneric::new_with_file_system(disk.clone(), import);
        let require = import.clone_with_options(options(resolution, root, "require", &["main"]));
        let aliases = resolution.aliases.iter().map(|it| (it, pattern(it))).collect();
        Self { aliases, resolvers: [import, require] }
    }

    /// The specifiers to try instead, in order, if an alias applies.
    fn aliased(&self, specifier: &str) -> Option<Vec<String>> {
        self.aliases.iter().find_map(|(alias, pattern)| match alias {
            Alias::Prefix { find, replacement } => {
                let rest = specifier.strip_prefix(find.as_str())?;
                (rest.is_empty() || rest.starts_with('/') || find.ends_with('/'))
                    .then(|| vec![[replacement, rest].concat()])
            }
            Alias::Pattern { replacement, .. } => {
                let pattern = pattern.as_ref()?;
                pattern.find(specifier).map(|_| vec![pattern.replace(specifier, replacement)])
            }
            Alias::Mapper { replacements, .. } => {
                let found = pattern.as_ref()?.find(specifier)?;
                let fill = |template: &String| {
                    (0..=found.captures.len()).rev().fold(template.clone(), |text, group| {
                        let value = found.group(group).map_or("", |range| &specifier[range]);
                        text.replace(&format!("${group}"), value)
                    })
                };
                Some(replacements.iter().map(fill).collect())
            }
        })
    }
}

impl<'a> Resolver<'a> {
    pub fn new(project: &Project<'a>, sought: Arc<Sought>) -> Self {
        static DEFAULT: [Resolution; 1] = [Resolution {
            aliases: Vec::new(),
            conditions: Vec::new(),
            extensions: Vec::new(),
            modules: Vec::new(),
            main_fields: Vec::new(),
        }];
        let (root, disk) = (root_of(project), Disk::of(project, sought));
        let given = &project.settings.resolutions;
        let resolutions = if given.is_empty() { &DEFAULT[..] } else { given };
        Self { schemes: resolutions.iter().map(|it| Scheme::new(it, &root, &disk)).collect(), root }
    }

    /// Never empty. `specifier` has no query.
    pub fn resolve(&self, importer: &str, specifier: &str) -> Vec<Found> {
        let importer = format!("{}/{importer}", self.root);
        let mut all = Vec::new();
        for scheme in &self.schemes {
            let tries = scheme.aliased(specifier).unwrap_or_else(|| vec![specifier.to_owned()]);
            // Conditions and entry fields matter only for a package or a folder.
            let names_file = |found: &Found| {
                let name = specifier.rsplit('/').next().and_then(|it| it.split('.').next());
                let stem =
                    |path: &'_ str| path.rsplit('/').next()?.split('.').next().map(str::to_owned);
                is_relative(specifier)
                    && matches!(found, Found::File(it) if stem(it).as_deref() == name)
            };
            for resolver in &scheme.resolvers {
                let results = tries.iter().map(|it| self.attempt(resolver, &importer, it));
                let found = results.min_by_key(|it| !matches!(it, Found::File(_)));
                let found = found.unwrap_or(Found::Missing);
                let settled = names_file(&found);
                if !all.contains(&found) {
                    all.push(found);
                }
                if settled {
                    break;
                }
            }
        }
        // A package may have an entry for only one of `import` and `require`.
        if all.iter().any(|it| matches!(it, Found::File(_))) {
            all.retain(|it| *it != Found::Missing);
        }
        all
    }

    fn attempt(&self, resolver: &ResolverGeneric<Disk>, importer: &str, specifier: &str) -> Found {
        let plainly = || {
            let folder = importer.rsplit_once('/').map_or("", |it| it.0);
            resolver.resolve(format!("{folder}/"), specifier)
        };
        let result = if is_relative(specifier) {
            plainly()
        } else {
            // A broken tsconfig file must not hide what can be found without it.
            resolver.resolve_file(importer, specifier).or_else(|_| plainly())
        };
        match result {
            Ok(found) => {
                let path = found.path().to_string_lossy().replace('\\', "/");
                let path = path.strip_prefix(&self.root).and_then(|it| it.strip_prefix('/'));
                path.map_or(Found::Missing, |it| Found::File(it.to_owned()))
            }
            Err(ResolveError::Builtin { .. }) => Found::Builtin,
            Err(ResolveError::NotFound(_)) => {
                package_named(specifier).map_or(Found::Missing, |it| Found::Package(it.to_owned()))
            }
            Err(_) => Found::Missing,
        }
    }
}
