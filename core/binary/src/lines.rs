//! The file that debug information gives for the start of each function. The symbols do not tell it
//! for an inline function, nor for any function after LTO.

use std::path::PathBuf;

use gimli::{Dwarf, EndianSlice, LittleEndian, UnitHeader};
use object::{CompressionFormat, Object as _, ObjectSection as _};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

type Bytes<'d> = EndianSlice<'d, LittleEndian>;

/// Each file, with those of `starts` that lie in it. What cannot be read is left out.
pub(crate) fn files(data: &[u8], starts: &FxHashSet<u64>) -> Vec<(PathBuf, Vec<u64>)> {
    let Ok(file) = object::File::parse(data) else { return Vec::new() };
    let section = |id: gimli::SectionId| {
        let content = file.section_by_name(id.name()).and_then(|it| it.compressed_data().ok());
        let plain = content.filter(|it| it.format == CompressionFormat::None);
        Ok::<_, std::convert::Infallible>(Bytes::new(plain.map_or(&[], |it| it.data), LittleEndian))
    };
    let Ok(dwarf) = Dwarf::load(section);
    let mut headers = dwarf.units();
    let headers = Vec::from_iter(std::iter::from_fn(|| headers.next().ok()?));
    headers
        .into_par_iter()
        .flat_map_iter(|header| of_unit(&dwarf, header, starts).unwrap_or_default())
        .collect()
}

fn of_unit(
    dwarf: &Dwarf<Bytes<'_>>,
    header: UnitHeader<Bytes<'_>>,
    starts: &FxHashSet<u64>,
) -> gimli::Result<Vec<(PathBuf, Vec<u64>)>> {
    let mut unit = dwarf.unit(header)?;
    let Some(program) = unit.line_program.take() else { return Ok(Vec::new()) };
    let (mut rows, mut last, mut found) =
        (program.rows(), None, FxHashMap::<u64, Vec<u64>>::default());
    while let Some((_, row)) = rows.next_row()? {
        // Further rows at one address are of functions that were inlined there.
        let address = (!row.end_sequence()).then(|| row.address());
        if let Some(address) = address.filter(|it| last != Some(*it) && starts.contains(it)) {
            found.entry(row.file_index()).or_default().push(address);
        }
        last = address;
    }
    let mut files = Vec::new();
    for (index, addresses) in found {
        let Some(file) = rows.header().file(index) else { continue };
        let mut path =
            PathBuf::from_iter(unit.comp_dir.map(|it| it.to_string_lossy().into_owned()));
        for part in file.directory(rows.header()).into_iter().chain([file.path_name()]) {
            path.push(&*dwarf.attr_string(&unit, part)?.to_string_lossy());
        }
        files.push((path, addresses));
    }
    Ok(files)
}
