//! What each function does with an exception. `catch (A&)` and `catch (B&)` are the same instructions,
//! and differ only in these tables.

use gimli::{
    BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::elf::{Elf, Unreadable};

type Bytes<'d> = EndianSlice<'d, LittleEndian>;

const OMITTED: u8 = 0xff;
const RELATIVE: u8 = 0x10;
const INDIRECT: u8 = 0x80;

pub(crate) struct Frame {
    /// The address of the function.
    pub function: u64,
    /// Of all in its tables that is no address.
    pub hash: u64,
    /// Its personality routine, the base of its handlers, and the types that it catches.
    pub pointers: Vec<Pointer>,
}

/// In order of address.
pub(crate) fn frames(elf: &Elf<'_>) -> Result<Vec<Frame>, Unreadable> {
    let mut frames = read_frames(elf).map_err(|_| Unreadable::Format)?;
    frames.sort_by_key(|frame| frame.function);
    Ok(frames)
}

fn read_frames(elf: &Elf<'_>) -> gimli::Result<Vec<Frame>> {
    let Some(section) = elf.section_named(".eh_frame") else { return Ok(Vec::new()) };
    let table = EhFrame::new(section.bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.range.start);
    let (mut entries, mut frames) = (table.entries(&bases), Vec::new());
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let entry = partial.parse(EhFrame::cie_from_offset)?;
        // The rules for unwinding follow from the instructions, so only that there are any counts.
        let pointers = Vec::from_iter(entry.personality());
        let mut frame = Frame { function: entry.initial_address(), hash: 0, pointers };
        if let Some(Pointer::Direct(address)) = entry.lsda()
            && elf.section(address).is_some()
        {
            frame.read_handlers(elf, address)?;
        }
        frames.push(frame);
    }
    Ok(frames)
}

/// A value in one of DWARF's pointer encodings.
fn number(bytes: &mut Bytes<'_>, encoding: u8) -> gimli::Result<u64> {
    Ok(match encoding & 0x0f {
        0x01 => bytes.read_uleb128()?,
        0x03 => bytes.read_u32()?.into(),
        0x0b => i64::from(bytes.read_i32()?) as u64,
        0x00 | 0x04 | 0x0c => bytes.read_u64()?,
        _ => return Err(gimli::Error::UnknownPointerEncoding(gimli::DwEhPe(encoding))),
    })
}

fn pointer(elf: &Elf<'_>, place: u64, encoding: u8) -> gimli::Result<Pointer> {
    let value = number(&mut Bytes::new(elf.bytes(place..u64::MAX), LittleEndian), encoding)?;
    let base = if encoding & 0x70 == RELATIVE && value != 0 { place } else { 0 };
    Ok(match base.wrapping_add(value) {
        address if encoding & INDIRECT != 0 && value != 0 => Pointer::Indirect(address),
        address => Pointer::Direct(address),
    })
}

impl Frame {
    /// Reads the "language-specific data area" that GCC and clang write.
    fn read_handlers(&mut self, elf: &Elf<'_>, address: u64) -> gimli::Result<()> {
        let all = Bytes::new(elf.bytes(address..u64::MAX), LittleEndian);
        let (mut rest, place) = (all, |rest: &Bytes<'_>| address + (all.len() - rest.len()) as u64);
        let base_encoding = rest.read_u8()?;
        if base_encoding != OMITTED {
            self.pointers.push(pointer(elf, place(&rest), base_encoding)?);
            number(&mut rest, base_encoding)?;
        }
        let type_encoding = rest.read_u8()?;
        let distance = if type_encoding == OMITTED { 0 } else { rest.read_uleb128()? };
        let types_end = place(&rest).wrapping_add(distance);
        let (encoding, length) = (rest.read_u8()?, rest.read_uleb128()?);
        let mut sites = rest.split(length as usize)?;
        let (mut content, mut filters) = (sites.to_vec(), Vec::new());
        while !sites.is_empty() {
            (0..3).try_for_each(|_| number(&mut sites, encoding).map(drop))?;
            // Each action is a filter and the distance to the next action.
            let mut next = (sites.read_uleb128()? as usize).checked_sub(1);
            let mut seen = Vec::new();
            while let Some(offset) = next.filter(|offset| !seen.contains(offset)) {
                seen.push(offset);
                let mut action = rest;
                action.skip(offset)?;
                filters.push(action.read_sleb128()?);
                let (here, step) = (rest.len() - action.len(), action.read_sleb128()?);
                next = here.checked_add_signed(step as isize).filter(|_| step != 0);
            }
            filters.push(0);
        }
        content.extend(filters.iter().flat_map(|filter| filter.to_le_bytes()));
        let mut types = Vec::from_iter(filters.iter().filter_map(|&it| u64::try_from(it).ok()));
        // A negative filter leads to the list of types that `throw(...)` allows.
        for filter in filters.iter().filter(|&&filter| filter < 0) {
            let start = types_end.wrapping_add(filter.unsigned_abs() - 1);
            let mut list = Bytes::new(elf.bytes(start..u64::MAX), LittleEndian);
            while let index @ 1.. = list.read_uleb128()? {
                content.extend(index.to_le_bytes());
                types.push(index);
            }
        }
        let size = if matches!(type_encoding & 0x0f, 0x03 | 0x0b) { 4 } else { 8 };
        for index in 1..=types.into_iter().max().unwrap_or(0) {
            self.pointers.push(pointer(elf, types_end.wrapping_sub(index * size), type_encoding)?);
        }
        self.hash = xxh3_64(&content);
        Ok(())
    }
}
