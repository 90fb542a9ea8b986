//! The suites that a command is about. A manifest with no `suites` has one, with no name.

use std::path::Path;
use std::sync::Arc;

use testwake_ecosystem::{Adapter, GraphSource, NoSource, Setup, Stored};
use testwake_engine::policy::Policy;
use testwake_engine::rules::tests_matching;
use testwake_engine::state::State;
use testwake_engine::view::View;
use testwake_model::{Error, Result};
use testwake_policy::{Runner, RunnerSettings, near};
use testwake_project::Project;

use crate::ecosystems;
use crate::setups::Setups;

/// How hard to look for a suite's runner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Only what the manifest or the store says.
    Known,
    /// That, or a build system that is ready. Without one, an imported graph will do.
    Evident,
    /// An imported graph will do; without one, the runner is detected.
    Graph,
    /// There must be a runner.
    Runner,
    /// The same, and what ran last has the least say.
    Reviewed,
}

/// What the caller says of the suites.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub suite: Option<&'a str>,
    pub runner: Option<Runner>,
    pub build_dir: Option<&'a Path>,
}

impl<'a> Wanted<'a> {
    pub fn named(suite: &'a Option<String>) -> Self {
        Self { suite: suite.as_deref(), ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Suite {
    /// The project, with this suite's settings and evidence.
    pub project: Project,
    pub policy: Policy,
    /// Absent if there is only an imported graph.
    pub setup: Option<Setup>,
}

/// The suites that are `wanted`, in the manifest's order. There is at least one.
pub fn find(
    project: &Project,
    policy: &Policy,
    wanted: Wanted<'_>,
    need: Need,
) -> Result<Vec<Suite>> {
    let listed = &policy.manifest.suites;
    let mut entries: Vec<&RunnerSettings> = listed.iter().collect();
    if let Some(name) = wanted.suite {
        check_name(policy, name)?;
        entries.retain(|entry| entry.suite_name() == Some(name));
    } else if let Some(kind) = wanted.runner {
        entries
            .retain(|settings| Setups { project, policy, settings }.stated_runner() == Some(kind));
    }
    if let Some(kind) = wanted.runner.filter(|_| entries.is_empty() && !listed.is_empty()) {
        return Err(Error::Usage(format!(
            "{} has no suite of the kind {}",
            policy.path,
            kind.as_str()
        )));
    } else if entries.len() > 1 && wanted.build_dir.is_some() {
        return Err(Error::Usage("a build tree is one suite's; name it with --suite".into()));
    } else if entries.is_empty() {
        entries.push(&policy.manifest.runner);
    }
    entries
        .into_iter()
        .map(|settings| Suite::new(project, policy, settings, wanted, need))
        .collect()
}

pub fn check_name(policy: &Policy, name: &str) -> Result<()> {
    let names: Vec<&str> =
        policy.manifest.suites.iter().filter_map(RunnerSettings::suite_name).collect();
    Err(Error::Usage(match &policy.problem {
        _ if names.contains(&name) => return Ok(()),
        _ if !names.is_empty() => format!("unknown suite {name:?} {}", near::choices(name, &names)),
        Some(problem) => format!("the suite {name:?} is not known, since {problem}"),
        None => format!("the suite {name:?} is not known, since no manifest lists `suites`"),
    }))
}

impl Suite {
    fn new(
        project: &Project,
        policy: &Policy,
        settings: &RunnerSettings,
        wanted: Wanted<'_>,
        need: Need,
    ) -> Result<Self> {
        let project = project.for_suite(settings.suite_name());
        let setups = Setups { project: &project, policy, settings };
        let required = || setups.required(wanted.runner, wanted.build_dir).map(Some);
        let setup = match need {
            Need::Known => setups.known()?,
            Need::Reviewed => Some(setups.reviewed(wanted.runner, wanted.build_dir)?),
            Need::Runner => required()?,
            _ if project.suite().is_some() => required()?,
            Need::Graph if setups.known()?.is_none() && project.imported_layer()?.is_none() => {
                required()?
            }
            // With the store out of use, nothing else can say which tests there are.
            Need::Evident if project.store_failure().is_some() && !project.has_store() => {
                required()?
            }
            Need::Graph | Need::Evident => setups.evident()?,
        };
        Ok(Self::with_setup(project, policy, setup))
    }

    pub fn with_setup(project: Project, policy: &Policy, setup: Option<Setup>) -> Self {
        let mut others = Vec::new();
        for settings in
            policy.manifest.suites.iter().filter(|it| it.suite_name() != project.suite())
        {
            let project = project.for_suite(settings.suite_name());
            let setups = Setups { project: &project, policy, settings };
            let setup = setups.stated_runner().map(|kind| setups.of(kind, None));
            others.extend(setup.map(|setup| (project, setup)));
        }
        let mut policy = policy.clone();
        if !others.is_empty() {
            policy.others_paths = Some(Arc::new(move |path| {
                others.iter().any(|(project, setup)| adapter(project, setup).owns(path))
            }));
        }
        Self { project, policy, setup }
    }

    pub fn name(&self) -> Option<&str> {
        self.project.suite()
    }

    /// A message about this suite, among those of others.
    pub fn labelled(&self, message: impl std::fmt::Display) -> String {
        self.name().map_or_else(|| message.to_string(), |name| format!("{name}: {message}"))
    }

    pub fn adapter(&self) -> Option<Box<dyn Adapter>> {
        self.setup.as_ref().map(|setup| adapter(&self.project, setup))
    }

    pub fn stored(&self) -> Result<Stored> {
        self.adapter().map_or(Ok(Stored::default()), |adapter| adapter.stored())
    }

    /// Makes later commands use this suite's runner, unless the manifest has the say.
    pub fn remember(&self) -> Result<()> {
        let Self { project, policy, setup } = self;
        let setups = Setups { project, policy, settings: &policy.manifest.runner };
        setup.iter().try_for_each(|setup| setups.remember(setup))
    }

    /// The graph as it is now. What is stale in the store is refreshed.
    pub fn source(&self) -> Result<Box<dyn GraphSource>> {
        match self.adapter() {
            Some(adapter) => adapter.graph_source(),
            None if self.project.has_store() => Ok(Box::new(NoSource)),
            None => Err(self.project.no_graph()),
        }
    }

    pub fn with_view<T>(&self, work: impl Fn(&View<'_>) -> Result<T>) -> Result<T> {
        if self.setup.is_none() && !self.project.has_store() {
            let broken = self.policy.problem.clone().filter(|_| self.policy.found);
            return Err(broken.map_or_else(|| self.project.no_graph(), Error::InvalidManifest));
        }
        self.project.retrying(|| {
            let (source, state) = (self.source()?, State::default());
            work(&View::new(&self.project, &*source, &self.policy, &state)?)
        })
    }

    /// Like [`Self::with_view`], but a build tree that cannot be read is an error.
    pub fn with_readable_view<T>(&self, work: impl Fn(&View<'_>) -> Result<T>) -> Result<T> {
        self.with_view(|view| check_readable(view.source).and_then(|()| work(view)))
    }
}

pub fn check_readable(source: &dyn GraphSource) -> Result<()> {
    source
        .build()
        .and_then(|build| build.failure.clone())
        .map_or(Ok(()), |why| Err(Error::Runner(why)))
}

fn adapter(project: &Project, setup: &Setup) -> Box<dyn Adapter> {
    ecosystems::of(setup.kind).adapter(project.clone(), setup.clone())
}

/// Finds the manifest's test patterns that name no suite and match in none, which makes every test
/// run. It takes all the suites to tell.
pub fn note_unmatched(suites: &mut [Suite]) -> Result<()> {
    let manifest = suites[0].policy.manifest.clone();
    if suites.len() != manifest.suites.len() {
        return Ok(());
    }
    let mut patterns: Vec<_> =
        manifest.patterns().filter(|(suite, _)| suite.is_none()).map(|(_, it)| it).collect();
    for suite in suites.iter() {
        if patterns.is_empty() {
            break;
        }
        let graph = suite.with_view(|view| Ok(view.graph.clone()))?;
        let mut left = Vec::new();
        for pattern in patterns {
            left.extend(tests_matching(&graph, pattern)?.is_empty().then_some(pattern));
        }
        patterns = left;
    }
    for suite in suites {
        suite.policy.unmatched =
            patterns.iter().map(|pattern| pattern.as_str().to_owned()).collect();
    }
    Ok(())
}

/// The keys of the evidence of these suites' last runs, and that of imported tests.
pub fn platforms(suites: &[Suite]) -> Result<Vec<String>> {
    let mut keys = vec![testwake_ecosystem::declared_platform()];
    for suite in suites {
        // Until its plugin has run, a runner's results are kept under an empty name.
        let platform = suite.stored()?.platform.unwrap_or_default();
        for name in [platform, testwake_ecosystem::declared_platform()] {
            let key = suite.project.key(&name);
            keys.extend((!keys.contains(&key)).then_some(key));
        }
    }
    Ok(keys)
}

/// All the suites, as far as the manifest and the store say.
pub fn known(project: &Project) -> Result<Vec<Suite>> {
    find(project, &Policy::read(project, None), Wanted::default(), Need::Known)
}
