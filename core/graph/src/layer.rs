//! One immutable generation of nodes and edges, read page by page as it is needed.

mod trim;

use std::sync::{Arc, OnceLock};

use crate::layout::{
    ComponentPage, Label, NodePage, PageEntry, Record, RootPage, RoutePage, Size, TestSpec, flag,
    path_of, route_key,
};
use crate::numbering::{Numbering, Precedent};
use crate::page::{Digest, PageError, PageSource};

type Result<T> = std::result::Result<T, PageError>;

/// A smaller component costs little to store anew, so its pages follow from its content alone.
const PAGES_WORTH_KEEPING: usize = 4;

pub struct Layer {
    source: Arc<dyn PageSource>,
    digest: Digest,
    root: RootPage,
    routes: Vec<OnceLock<RoutePage>>,
    components: Vec<OnceLock<Component>>,
}

struct Component {
    entries: Vec<PageEntry>,
    numbering: Numbering,
    pages: Vec<OnceLock<NodePage>>,
}

/// A record, with its component and its index there.
pub(crate) type Placed<'a> = (u32, u32, Record<'a>);

/// All of a layer, for export.
#[derive(Default)]
pub struct Listing<'a> {
    /// Id, component, and what is known of it if it is a test.
    pub nodes: Vec<(&'a str, &'a str, Option<TestSpec>)>,
    /// Dependent, dependency and label.
    pub edges: Vec<(&'a str, &'a str, Label)>,
}

fn cached<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

fn cells<T>(count: usize) -> Vec<OnceLock<T>> {
    (0..count).map(|_| OnceLock::new()).collect()
}

impl Layer {
    pub fn open(source: Arc<dyn PageSource>, digest: Digest) -> Result<Self> {
        let root: RootPage = source.decode(digest)?;
        let (routes, components) = (cells(root.routes.len()), cells(root.components.len()));
        Ok(Self { source, digest, root, routes, components })
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn size(&self) -> Size {
        self.root.size
    }

    /// The ids `path` and `path::*`.
    pub fn ids_of_path(&self, path: &str) -> Result<Vec<&str>> {
        let mut ids = Vec::new();
        for component in self.components_of(path)? {
            let whole = self.find_in(component, path)?.map(|(_, _, record)| record);
            let symbols = self.with_prefix(component, &format!("{path}::"))?;
            let real = whole.into_iter().chain(symbols).filter(|record| !record.is(flag::GHOST));
            ids.extend(real.map(|record| record.id));
        }
        Ok(ids)
    }

    /// The ids that start with `prefix`. This reads a page of every component.
    pub fn ids_with_prefix(&self, prefix: &str) -> Result<Vec<&str>> {
        self.of_real_records(prefix, |record| Some(record.id))
    }

    pub fn listing(&self) -> Result<Listing<'_>> {
        let mut listing = Listing::default();
        for component in 0..self.components.len() as u32 {
            let records = self.with_prefix(component, "")?;
            for record in &records {
                if !record.is(flag::GHOST) {
                    let name = self.component_name(component);
                    listing.nodes.push((record.id, name, test_spec(record)));
                }
                let mut whole = true;
                self.dependents(component, record, |index, label| {
                    match records.get(index as usize) {
                        Some(from) => listing.edges.push((from.id, record.id, label)),
                        None => whole = false,
                    }
                })?;
                whole.then_some(()).ok_or_else(PageError::damaged)?;
            }
        }
        Ok(listing)
    }

    pub fn ids_of_component(&self, name: &str) -> Result<Vec<&str>> {
        let number = self.root.components.iter().position(|it| it.0 == name);
        let records = number.map(|it| self.with_prefix(it as u32, "")).transpose()?;
        let real = records.into_iter().flatten().filter(|record| !record.is(flag::GHOST));
        Ok(real.map(|record| record.id).collect())
    }

    /// Every test with its duration. This reads the whole layer, unless it has none.
    pub fn tests(&self) -> Result<Vec<(&str, Option<f64>)>> {
        self.tests_with_prefix("")
    }

    pub(crate) fn tests_with_prefix(&self, prefix: &str) -> Result<Vec<(&str, Option<f64>)>> {
        if self.root.size.tests == 0 {
            return Ok(Vec::new());
        }
        self.of_real_records(prefix, |record| {
            record.is(flag::TEST).then_some((record.id, record.duration))
        })
    }

    pub(crate) fn always_run(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.root.always_run.iter().map(|(id, duration)| (id.as_str(), *duration))
    }

    pub(crate) fn component_name(&self, component: u32) -> &str {
        &self.root.components[component as usize].0
    }

    /// The real node with this id, never a ghost.
    pub(crate) fn find(&self, id: &str) -> Result<Option<Placed<'_>>> {
        for component in self.components_of(path_of(id))? {
            let found = self.find_in(component, id)?;
            if found.is_some_and(|(_, _, record)| !record.is(flag::GHOST)) {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub(crate) fn find_in(&self, component: u32, id: &str) -> Result<Option<Placed<'_>>> {
        let loaded = self.component(component)?;
        let after = loaded.entries.partition_point(|entry| entry.first_id.as_str() <= id);
        let Some(number) = after.checked_sub(1) else { return Ok(None) };
        let page = self.page(loaded, number)?;
        let slot = page.lower_bound(id);
        if slot == page.len() || page.id(slot) != id {
            return Ok(None);
        }
        let index = loaded.entries[number].first_index.checked_add(slot as u32);
        Ok(Some((component, index.ok_or_else(PageError::damaged)?, page.record(slot)?)))
    }

    pub(crate) fn record(&self, component: u32, index: u32) -> Result<Record<'_>> {
        let loaded = self.component(component)?;
        let after = loaded.entries.partition_point(|entry| entry.first_index <= index);
        let number = after.checked_sub(1).ok_or_else(PageError::damaged)?;
        self.page(loaded, number)?.record((index - loaded.entries[number].first_index) as usize)
    }

    /// Gives the index of each dependent of a record, by label and then in order of id.
    pub(crate) fn dependents(
        &self,
        component: u32,
        record: &Record<'_>,
        mut each: impl FnMut(u32, Label),
    ) -> Result<()> {
        let numbering = &self.component(component)?.numbering;
        if numbering.is_by_index() {
            return record.dependents(each);
        }
        let mut found = Vec::new();
        record.dependents(|number, label| found.push((label, numbering.index(number))))?;
        found.sort_by_key(|&(label, index)| (label.key(), index));
        for (label, index) in found {
            each(index.ok_or_else(PageError::damaged)?, label);
        }
        Ok(())
    }

    /// How the component of this name is laid out, if there is one and it is large.
    pub(crate) fn precedent(&self, name: &str) -> Result<Option<Precedent<'_>>> {
        let found = self.root.components.binary_search_by(|(other, _)| other.as_str().cmp(name));
        let Ok(number) = found else { return Ok(None) };
        let component = self.component(number as u32)?;
        if component.entries.len() < PAGES_WORTH_KEEPING {
            return Ok(None);
        }
        let mut ids = Vec::new();
        for number in 0..component.entries.len() {
            let page = self.page(component, number)?;
            ids.extend((0..page.len()).map(|slot| page.id(slot)));
        }
        let numbers = component.numbering.numbers(ids.len());
        let first_ids = component.entries.iter().map(|entry| entry.first_id.as_str()).collect();
        Ok(Some(Precedent { nodes: ids.into_iter().zip(numbers).collect(), first_ids }))
    }

    /// Records are large, so only one component's are held at a time.
    fn of_real_records<'s, T>(
        &'s self,
        prefix: &str,
        take: impl Fn(Record<'s>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut taken = Vec::new();
        for component in 0..self.components.len() as u32 {
            let found = self.with_prefix(component, prefix)?.into_iter();
            taken.extend(found.filter(|record| !record.is(flag::GHOST)).filter_map(&take));
        }
        Ok(taken)
    }

    fn with_prefix(&self, component: u32, prefix: &str) -> Result<Vec<Record<'_>>> {
        let loaded = self.component(component)?;
        let after = loaded.entries.partition_point(|entry| entry.first_id.as_str() <= prefix);
        let mut records = Vec::new();
        for number in after.saturating_sub(1)..loaded.entries.len() {
            let page = self.page(loaded, number)?;
            for slot in page.lower_bound(prefix)..page.len() {
                if !page.id(slot).starts_with(prefix) {
                    return Ok(records);
                }
                records.push(page.record(slot)?);
            }
        }
        Ok(records)
    }

    fn components_of(&self, path: &str) -> Result<Vec<u32>> {
        if self.routes.is_empty() {
            return Ok((0..self.components.len() as u32).collect());
        }
        let key = route_key(path);
        let number = (key % self.routes.len() as u64) as usize;
        let page = cached(&self.routes[number], || self.source.decode(self.root.routes[number]))?;
        let from = &page[page.partition_point(|route| route.0 < key)..];
        Ok(from.iter().take_while(|route| route.0 == key).map(|route| route.1).collect())
    }

    fn component(&self, component: u32) -> Result<&Component> {
        let cell = self.components.get(component as usize).ok_or_else(PageError::damaged)?;
        cached(cell, || {
            let digest = self.root.components[component as usize].1;
            let ComponentPage { entries, numbering } =
                ComponentPage::decode(&self.source.load(digest)?).ok_or_else(PageError::damaged)?;
            Ok(Component { pages: cells(entries.len()), entries, numbering })
        })
    }

    fn page<'a>(&self, component: &'a Component, number: usize) -> Result<&'a NodePage> {
        cached(&component.pages[number], || {
            let bytes = self.source.load(component.entries[number].digest)?;
            NodePage::decode(&bytes).ok_or_else(PageError::damaged)
        })
    }
}

fn test_spec(record: &Record<'_>) -> Option<TestSpec> {
    let spec = TestSpec { duration: record.duration, always_run: record.is(flag::ALWAYS_RUN) };
    record.is(flag::TEST).then_some(spec)
}
