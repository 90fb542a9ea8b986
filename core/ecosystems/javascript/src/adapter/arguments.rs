//! Node's command line, as far as selection must understand it.

/// Node's options whose value may be the next argument.
const VALUED: &str = "-r -C --require --import --loader --experimental-loader --conditions \
    --env-file --env-file-if-exists --disable-warning --test-concurrency --test-timeout \
    --test-name-pattern --test-skip-pattern --test-reporter --test-reporter-destination \
    --test-shard --test-isolation --test-global-setup --test-coverage-include \
    --test-coverage-exclude --test-coverage-lines --test-coverage-branches \
    --test-coverage-functions --test-rerun-failures --test-random-seed --inspect-port \
    --experimental-test-isolation --experimental-test-tag-filter --unhandled-rejections";

/// The options that keep some of a file's tests from running, so that its pass proves nothing.
pub(super) const FILTERS: [&str; 5] = [
    "--test-name-pattern",
    "--test-skip-pattern",
    "--test-only",
    "--experimental-test-tag-filter",
    "--test-rerun-failures",
];

/// The options that cannot change an outcome.
const HARMLESS: &str = "--test-reporter --test-reporter-destination --test-concurrency \
    --experimental-test-coverage --test-coverage-include --test-coverage-include-all \
    --test-coverage-exclude --test-coverage-lines --test-coverage-branches \
    --test-coverage-functions --test-update-snapshots --inspect --inspect-brk --inspect-port \
    --inspect-wait";

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub options: Vec<(String, Option<String>)>,
    pub patterns: Vec<String>,
}

impl Arguments {
    pub fn parse(args: &[String]) -> Self {
        let (mut parsed, mut args) = (Self::default(), args.iter().cloned());
        while let Some(arg) = args.next() {
            match arg.split_once('=') {
                _ if !arg.starts_with('-') => parsed.patterns.push(arg),
                Some((name, value)) => parsed.options.push((name.into(), Some(value.into()))),
                None if VALUED.split(' ').any(|it| it == arg) => {
                    parsed.options.push((arg, args.next()))
                }
                None => parsed.options.push((arg, None)),
            }
        }
        parsed
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|it| names.contains(&it.0.as_str()))
    }

    pub fn values(&self, names: &[&str]) -> Vec<String> {
        let named = self.options.iter().filter(|it| names.contains(&it.0.as_str()));
        named.filter_map(|it| it.1.clone()).collect()
    }

    pub fn loaders(&self) -> Vec<String> {
        self.values(&["-r", "--require", "--import", "--loader", "--experimental-loader"])
    }

    /// The options that a pass holds under.
    pub fn counted(&self) -> Vec<&(String, Option<String>)> {
        let is_exempt = |name: &str| HARMLESS.split(' ').chain(FILTERS).any(|known| known == name);
        self.options.iter().filter(|(name, _)| !is_exempt(name)).collect()
    }

    /// Whether `run` of `node:test`, which can order files, does all that these ask of the runner.
    pub fn allow_ordering(&self) -> bool {
        const FOLLOWED: &str = "--test-concurrency --test-timeout --test-name-pattern \
            --test-skip-pattern --test-only --test-update-snapshots --experimental-test-module-mocks";
        let mut of_runner = self.options.iter().filter(|(name, _)| name.contains("-test-"));
        of_runner.all(|(name, _)| FOLLOWED.split(' ').any(|known| known == name))
    }

    pub fn take(&mut self, name: &str) -> Vec<String> {
        let taken = self.options.extract_if(.., |it| it.0 == name);
        taken.map(|it| it.1.unwrap_or_default()).collect()
    }

    pub fn spelled(&self) -> impl Iterator<Item = String> {
        self.options.iter().flat_map(|(name, value)| match value {
            Some(value) if name.starts_with("--") => vec![format!("{name}={value}")],
            value => [name].into_iter().chain(value).cloned().collect(),
        })
    }
}
