//! Reads the images, each only once for as long as its file stays the same.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use testwake_binary::{Image, Unit};
use testwake_graph::{Digest, Page};
use testwake_model::{Error, Result};
use testwake_project::Project;

use super::{ImageFile, Images, VERSION};

const FAMILY: &str = "built images ";
const HEAD: &str = concat!("built images ", env!("CARGO_PKG_VERSION"));

/// For each image, the key of its file and its page.
type Index = Vec<(Digest, Digest)>;

impl Images {
    /// One for each of [`Self::list`].
    pub fn load(&self, project: &Project) -> Result<Vec<Image>> {
        if self.list.is_empty() {
            return Ok(Vec::new());
        }
        let last: Index =
            project.cached(HEAD)?.map(|page| project.page(page)).transpose()?.unwrap_or_default();
        let known: FxHashMap<Digest, Digest> = last.iter().copied().collect();
        let key = |file: &ImageFile| {
            Digest::of_value(&(VERSION, file.path.to_string_lossy(), file.stamp, &self.folders))
        };
        let folders = Vec::from_iter(self.folders.iter().map(String::as_str));
        let read = |file: &ImageFile| -> Result<_> {
            let image = read(file, &folders)?;
            Ok((key(file), (Page::encode(&image, Vec::new()), image)))
        };
        let unknown = self.list.par_iter().filter(|file| !known.contains_key(&key(file)));
        let mut fresh: FxHashMap<Digest, (Page, Image)> =
            unknown.map(read).collect::<Result<_>>()?;

        let (mut index, mut pages, mut images) = (Index::new(), Vec::new(), Vec::new());
        for key in self.list.iter().map(key) {
            if let Some((page, image)) = fresh.remove(&key) {
                index.push((key, page.digest));
                pages.push(page);
                images.push(image);
            } else {
                index.push((key, known[&key]));
                images.push(project.page(known[&key])?);
            }
        }
        if index != last {
            let root = Page::encode(&index, index.iter().map(|(_, page)| *page).collect());
            project.cache(FAMILY, HEAD, root.digest, pages.iter().chain([&root]))?;
        }
        Ok(images)
    }
}

fn read(file: &ImageFile, folders: &[&str]) -> Result<Image> {
    let bytes = std::fs::read(&file.path).map_err(Error::io(&file.path))?;
    Ok(Image::read(&bytes, folders).unwrap_or_else(|_| {
        // Its headers passed, and its code does not. Any change to it then counts for all its tests.
        let whole = Unit { fingerprint: xxhash_rust::xxh3::xxh3_64(&bytes), ..Unit::default() };
        Image { units: vec![whole, Unit::default()], ..Image::default() }
    }))
}
