//! Adds the watcher's events to the tracer's report, as items of the scopes that they belong to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::watching::watch::{self, Action, Event};
use testwake_ecosystem::watching::{Watched, observe};
use testwake_model::{Observation, Sense};

use super::owners::{self, Account, Mark, Owned, Owner};
use crate::plugin::report::{Item, Report, Scope};

/// If the watcher's report is not whole, the tracer's stays unwatched.
pub(super) fn credit(
    report: &mut Report,
    mut watched: watch::Report,
    account: &Account,
    watcher: u32,
) {
    let owned = owners::sort(&mut watched, account, watcher);
    report.disturbed = disturbed(report, &watched, &owned, account, watcher);
    // Who wrote what another read must be judged from all events. But tests that take turns at a log
    // or a database do not thereby need all that the others used.
    let supplying = owned.iter().map(|owned| match &owned.event.action {
        Action::Wrote { path, truncated: false } if owned.is_traced => {
            let action = Action::LookedFor { path: path.clone(), found: None };
            (Event { action, ..owned.event.clone() }, owned.owner)
        }
        _ => (owned.event.clone(), owned.owner),
    });
    let untraced = owned.iter().filter(|owned| !owned.is_traced);
    let untraced = untraced.map(|owned| (owned.event.clone(), owned.owner));
    let (Some(supplied), Some(unseen)) =
        (observe_these(&watched, supplying), observe_these(&watched, untraced))
    else {
        return;
    };
    report.watched = true;

    // The watcher has followed the programs that the tracer could not, but for their variables. If
    // it lost sight of any, the tracer's word on children stands, as in a run that is not watched.
    let is_lost =
        |owned: &Owned| matches!(owned.event.action, Action::Lost(_) | Action::Disturbed(_));
    let followed_all = !owned.iter().any(is_lost);
    for item in report.items.iter_mut().filter(|_| followed_all) {
        if matches!(item, Item::Escaped(Sense::Children)) {
            *item = Item::Env("*".into());
        }
    }
    let mut found: BTreeMap<Owner, Vec<Item>> = BTreeMap::new();
    for (owner, Watched { observations, .. }) in unseen {
        let items = observations.into_iter().filter_map(|seen| item_of(seen, account));
        found.entry(owner).or_default().extend(items);
    }
    add_unobservable(&mut found, &watched, &owned, account, watcher);
    let mut numbers: FxHashMap<Item, u32> = FxHashMap::default();
    let mut number = |item: Item| {
        *numbers.entry(item).or_insert_with_key(|item| {
            report.items.push(item.clone());
            report.items.len() as u32 - 1
        })
    };
    let own = (found.into_iter())
        .map(|(owner, items)| (owner, items.into_iter().map(&mut number).collect()))
        .collect();
    spread(report, account, &own, &supplied);
}

fn observe_these(
    watched: &watch::Report,
    events: impl Iterator<Item = (Event, Owner)>,
) -> Option<BTreeMap<Owner, Watched<Owner>>> {
    let (events, owners): (Vec<Event>, Vec<Owner>) = events.unzip();
    let part = watch::Report { events, lost: watched.lost.clone(), ..watch::Report::default() };
    let by_place: FxHashMap<*const Event, Owner> =
        part.events.iter().map(std::ptr::from_ref).zip(owners).collect();
    observe(&part, |event| by_place[&std::ptr::from_ref(event)])
}

fn item_of(observation: Observation, account: &Account) -> Option<Item> {
    let lasts = |path: &str| !account.scratch.iter().any(|top| Path::new(path).starts_with(top));
    match observation {
        Observation::Read(path) => lasts(&path).then_some(Item::Read(path)),
        Observation::LookedFor(path) => lasts(&path).then_some(Item::Exists(path)),
        Observation::Listed(path) => lasts(&path).then_some(Item::Listing(path)),
        Observation::Wrote(path) => lasts(&path).then_some(Item::Wrote(path)),
        Observation::Connected => Some(Item::Escaped(Sense::Services)),
        Observation::Escaped(Sense::Children) => None,
        Observation::Escaped(sense) => Some(Item::Escaped(sense)),
        Observation::Ran(_) | Observation::Walked(_) | Observation::ReadVariable(_) => {
            Some(Item::Lost)
        }
    }
}

/// Adds what children may have used out of the sight of both the tracer and the watcher.
fn add_unobservable(
    found: &mut BTreeMap<Owner, Vec<Item>>,
    watched: &watch::Report,
    owned: &[Owned],
    account: &Account,
    watcher: u32,
) {
    let traced: FxHashSet<u32> = account.seen.iter().map(|(pid, ..)| *pid).collect();
    let children = watched.processes.values().filter(|process| process.parent.is_some());
    for child in children.filter(|child| !traced.contains(&child.pid)) {
        if child.scope.first().is_some_and(|name| name == owners::PAUSED) {
            continue;
        }
        let mark = Mark::read(&child.scope, watcher).filter(|mark| mark.is_program);
        let owner = mark.and_then(|mark| mark.item).map_or(Owner::Everyone, Owner::Item);
        let items = found.entry(owner).or_default();
        // The tracer did not see it start, so it has not said this.
        if owner == Owner::Everyone {
            items.push(Item::Env("*".into()));
        }
        // Installed packages are not watched, so an interpreter with no tracer may have used any.
        let mut programs = child.execs.iter().filter_map(|exec| exec.program.file_name());
        if programs.any(|name| name.as_encoded_bytes().starts_with(b"python")) {
            items.push(Item::Distribution("*".into()));
        }
    }
    // A client such as `docker` has its work done elsewhere, on any of the project's files.
    for Owned { event, owner, .. } in owned {
        let process = watched.processes.get(&event.process);
        if matches!(event.action, Action::Connected { service: watch::Service::Outside, .. })
            && process.is_none_or(|child| child.parent.is_some() && !traced.contains(&child.pid))
        {
            found.entry(*owner).or_default().push(Item::Escaped(Sense::Children));
        }
    }
}

/// Gives each scope the items of its programs and connections, and the inputs of their suppliers.
fn spread(
    report: &mut Report,
    account: &Account,
    own: &BTreeMap<Owner, Vec<u32>>,
    supplied: &BTreeMap<Owner, Watched<Owner>>,
) {
    let mut traced: FxHashMap<&Scope, Vec<u32>> = FxHashMap::default();
    for (scope, used) in &report.scopes {
        traced.entry(scope).or_default().extend(used);
    }
    let scope_of = |owner: Owner| match owner {
        Owner::Scope(number) => account.scopes.get(number as usize),
        _ => None,
    };
    // Every test depends on the session already, and it reads what tests leave only to report on it.
    let is_session =
        |owner: Owner| owner == Owner::Everyone || scope_of(owner) == Some(&Scope::Session);
    let is_owner = |item: &u32| {
        supplied.contains_key(&Owner::Item(*item)) || own.contains_key(&Owner::Item(*item))
    };
    let known: RefCell<BTreeMap<Owner, Vec<u32>>> = RefCell::default();
    let items_of = |start: Owner| {
        let gather = || {
            let (mut reached, mut next) = (BTreeSet::from([start]), vec![start]);
            let mut items = BTreeSet::from_iter(own.get(&start).into_iter().flatten().copied());
            while let Some(owner) = next.pop() {
                let suppliers = supplied.get(&owner).map(|watched| &watched.suppliers);
                let suppliers = suppliers.filter(|_| scope_of(owner) != Some(&Scope::Session));
                let mut further = Vec::from_iter(suppliers.into_iter().flatten().copied());
                if owner != start {
                    let used = scope_of(owner).and_then(|scope| traced.get(scope));
                    let used = used.into_iter().chain(own.get(&owner)).flatten().copied();
                    further.extend(used.clone().filter(is_owner).map(Owner::Item));
                    items.extend(
                        used.filter(|&item| !matches!(report.items[item as usize], Item::Wrote(_))),
                    );
                }
                next.extend(
                    further
                        .into_iter()
                        .filter(|&other| !is_session(other) && reached.insert(other)),
                );
            }
            Vec::from_iter(items)
        };
        known.borrow_mut().entry(start).or_insert_with(gather).clone()
    };
    let through_items = |used: &[u32]| {
        let started = used.iter().copied().filter(is_owner).map(Owner::Item);
        Vec::from_iter(started.flat_map(items_of))
    };
    let mut added = vec![(Scope::Session, items_of(Owner::Everyone))];
    added.extend(report.scopes.iter().map(|(scope, used)| (scope.clone(), through_items(used))));
    for (number, scope) in account.scopes.iter().enumerate() {
        added.push((scope.clone(), items_of(Owner::Scope(number as u32))));
    }
    report.scopes.extend(added.into_iter().filter(|(_, items)| !items.is_empty()));
}

/// The tests whose outcome may be the watcher's doing, each with whether that would recur.
fn disturbed(
    report: &Report,
    watched: &watch::Report,
    owned: &[Owned],
    account: &Account,
    watcher: u32,
) -> Vec<(String, bool)> {
    let events = owned.iter().map(|owned| &owned.event);
    let scopes: Vec<Option<&Scope>> = events
        .filter(|event| matches!(event.action, Action::Disturbed(_)))
        .map(|event| account.scopes.get(Mark::read(&event.scope, watcher)?.scope as usize))
        .collect();
    let is_shared = scopes.iter().any(|scope| !matches!(scope, Some(Scope::Test(_))));
    let is_unsure = watched.interrupted > 0 || watched.lost.is_some();
    let judged = report.results.iter().enumerate().filter_map(|(index, result)| {
        // A test may also skip itself, or take another path. The first stands for shared work.
        let is_own = scopes.contains(&Some(&Scope::Test(result.id.clone())));
        (is_own || is_shared && index == 0 || result.failed && (is_shared || is_unsure))
            .then(|| (result.id.clone(), is_own || is_shared))
    });
    judged.collect()
}
