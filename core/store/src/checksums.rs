//! A checksum in each of SQLite's pages, so that damage to any table, index or header is an error.
//!
//! It is a SQLite VFS: the system's own, with reads and writes passed through this module. It is
//! never the default one, so no other database of the process meets it. Other programs can still
//! read the store, but what they write has no checksum and counts as damage.
//!
//! Every change goes through the write-ahead log, and a page gets its checksum there. So it has
//! one whichever program later copies the log into the database. SQLite's `cksumvfs` would not do:
//! it leaves the log alone, and one bit of the header turns it off.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::Once;
use std::{ptr, slice};

use rusqlite::{Connection, OpenFlags, ffi};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) const PAGE_BYTES: usize = 4096;

/// The end of each page, which SQLite leaves alone: the checksum, and a counterweight to it.
const RESERVED_BYTES: usize = 16;

/// Both kinds of connection write checksums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reads {
    Checked,
    /// For a file that may have none: an older store, a newer one, or another program's.
    Unchecked,
}

impl Reads {
    fn vfs_name(self) -> &'static CStr {
        match self {
            Self::Checked => c"testwake-checked",
            Self::Unchecked => c"testwake-unchecked",
        }
    }
}

pub(crate) fn open(path: &Path, reads: Reads) -> rusqlite::Result<Connection> {
    register();
    Connection::open_with_flags_and_vfs(path, OpenFlags::default(), reads.vfs_name())
}

/// Writes the whole database anew, with room for checksums. Until then, nothing else may be
/// written through a connection from [`open`].
pub(crate) fn add_to(connection: &Connection) -> rusqlite::Result<()> {
    let mut bytes = RESERVED_BYTES as c_int;
    // SAFETY: the connection is open, and this operation takes a pointer to one integer.
    checked(unsafe {
        let (database, operation) = (connection.handle(), ffi::SQLITE_FCNTL_RESERVE_BYTES);
        ffi::sqlite3_file_control(database, c"main".as_ptr(), operation, (&raw mut bytes).cast())
    })?;
    connection.execute_batch("VACUUM")
}

fn checked(code: c_int) -> rusqlite::Result<()> {
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
    }
}

fn is_intact(page: &[u8]) -> bool {
    let (content, reserved) = page.split_at(PAGE_BYTES - RESERVED_BYTES);
    reserved.starts_with(&xxh3_64(content).to_le_bytes())
}

/// SQLite has by now summed the page for the log, and would drop the entry if that sum changed.
/// The sum is linear (<https://sqlite.org/fileformat.html#checksum_algorithm>), so the last two
/// words can cancel what the checksum adds to it.
fn write_checksum(page: &mut [u8]) {
    let (content, reserved) = page.split_at_mut(PAGE_BYTES - RESERVED_BYTES);
    let words = |bytes: &[u8]| -> [u32; 4] {
        std::array::from_fn(|index| u32::from_ne_bytes(bytes.as_chunks().0[index]))
    };
    let old = words(reserved);
    reserved[..8].copy_from_slice(&xxh3_64(content).to_le_bytes());
    let new = words(reserved);
    let (first, second) = (new[0].wrapping_sub(old[0]), new[1].wrapping_sub(old[1]));
    let both = first.wrapping_add(second);
    reserved[8..12].copy_from_slice(&old[2].wrapping_sub(both).wrapping_sub(first).to_ne_bytes());
    reserved[12..].copy_from_slice(&old[3].wrapping_sub(both).to_ne_bytes());
}

#[repr(C)]
struct Vfs {
    ours: ffi::sqlite3_vfs,
    system: *mut ffi::sqlite3_vfs,
    reads: Reads,
}

/// The methods of one open file. They live right after the system's own state for it.
#[repr(C)]
struct Methods {
    ours: ffi::sqlite3_io_methods,
    system: ffi::sqlite3_io_methods,
}

fn methods_offset(system: &ffi::sqlite3_vfs) -> usize {
    (system.szOsFile as usize).next_multiple_of(align_of::<Methods>())
}

fn register() {
    static DONE: Once = Once::new();
    // Not on the heap, where an embedder's leak checker would report them.
    static mut REGISTERED: [MaybeUninit<Vfs>; 2] = [const { MaybeUninit::uninit() }; 2];
    // SAFETY: this runs once, and afterwards only SQLite touches `REGISTERED`. The system's VFS
    // lasts as long as the process. Without one, opening fails for want of ours.
    DONE.call_once(|| unsafe {
        let system = ffi::sqlite3_vfs_find(ptr::null());
        if system.is_null() {
            return;
        }
        for (index, reads) in [Reads::Checked, Reads::Unchecked].into_iter().enumerate() {
            let ours = ffi::sqlite3_vfs {
                szOsFile: (methods_offset(&*system) + size_of::<Methods>()) as c_int,
                pNext: ptr::null_mut(),
                zName: reads.vfs_name().as_ptr(),
                xOpen: Some(open_file),
                ..*system
            };
            let slot = (&raw mut REGISTERED).cast::<Vfs>().add(index);
            slot.write(Vfs { ours, system, reads });
            ffi::sqlite3_vfs_register(slot.cast(), 0);
        }
    });
}

unsafe extern "C" fn open_file(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    flags_out: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is one that `register` made, so `file` has room for `Methods` at its end.
    unsafe {
        let (system, reads) = ((*vfs.cast::<Vfs>()).system, (*vfs.cast::<Vfs>()).reads);
        let Some(open) = (*system).xOpen else { return ffi::SQLITE_CANTOPEN };
        let code = open(system, name, file, flags, flags_out);
        let is_log = flags & ffi::SQLITE_OPEN_WAL != 0;
        if code != ffi::SQLITE_OK || !is_log && flags & ffi::SQLITE_OPEN_MAIN_DB == 0 {
            return code;
        }
        let mut methods = Methods { ours: *(*file).pMethods, system: *(*file).pMethods };
        if is_log {
            methods.ours.xWrite = Some(write);
        }
        if reads == Reads::Checked {
            methods.ours.xRead = Some(read);
            methods.ours.xDeviceCharacteristics = Some(characteristics);
            // Version 3 adds mapping the file into memory, which would go round `read`.
            methods.ours.iVersion = methods.ours.iVersion.min(2);
        }
        let place = file.byte_add(methods_offset(&*system)).cast::<Methods>();
        place.write(methods);
        (*file).pMethods = place.cast();
        code
    }
}

/// # Safety
///
/// `file` is open, and [`open_file`] has set its methods.
unsafe fn system_methods<'a>(file: *mut ffi::sqlite3_file) -> &'a ffi::sqlite3_io_methods {
    unsafe { &(*(*file).pMethods.cast::<Methods>()).system }
}

/// Reads of other sizes are of the log's own headers, or a first look at the database's, which
/// SQLite reads again with the whole page.
unsafe extern "C" fn read(
    file: *mut ffi::sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite passes an open file and a buffer of `length` bytes, which a read fills.
    unsafe {
        let Some(read) = system_methods(file).xRead else { return ffi::SQLITE_IOERR_READ };
        let code = read(file, buffer, length, offset);
        let is_page = code == ffi::SQLITE_OK && length as usize == PAGE_BYTES;
        if is_page && !is_intact(slice::from_raw_parts(buffer.cast(), PAGE_BYTES)) {
            return ffi::SQLITE_IOERR_DATA;
        }
        code
    }
}

unsafe extern "C" fn write(
    file: *mut ffi::sqlite3_file,
    buffer: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite passes an open file and a buffer of `length` bytes.
    unsafe {
        let Some(write) = system_methods(file).xWrite else { return ffi::SQLITE_IOERR_WRITE };
        if length as usize != PAGE_BYTES {
            return write(file, buffer, length, offset);
        }
        let mut page = buffer.cast::<[u8; PAGE_BYTES]>().read();
        write_checksum(&mut page);
        write(file, page.as_ptr().cast(), length, offset)
    }
}

/// Has SQLite read whole pages only, since a part of one cannot be checked.
unsafe extern "C" fn characteristics(file: *mut ffi::sqlite3_file) -> c_int {
    // SAFETY: SQLite passes an open file.
    let all = unsafe { system_methods(file).xDeviceCharacteristics.map_or(0, |ask| ask(file)) };
    all & !ffi::SQLITE_IOCAP_SUBPAGE_READ
}
