//! Finds damage in the write-ahead log that a killed or running process has left.
//!
//! SQLite takes the first bad frame for the end of the log, so damage there would silently undo
//! later writes, a stored failure among them. A write that was cut short leaves a bad frame too,
//! but no whole commit after it. The layout is at <https://sqlite.org/fileformat.html#walformat>.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::checksums::PAGE_BYTES;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

type Sum = [u32; 2];

pub(crate) fn beside(database: &Path) -> PathBuf {
    database.with_extension("sqlite-wal")
}

pub(crate) fn is_damaged(log: &Path) -> bool {
    // A frame that another process is writing just now is whole on a second look.
    let look = || first_damage(log).ok().flatten();
    look().is_some_and(|damage| look() == Some(damage))
}

/// The log's header, and how many good frames come before the damage. The end of the file is an
/// error, as is a file that cannot be read, which SQLite then reports.
fn first_damage(log: &Path) -> io::Result<Option<([u8; HEADER_BYTES], usize)>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(log)?);
    let mut header = [0; HEADER_BYTES];
    file.read_exact(&mut header)?;
    let word = if header[3] & 1 == 1 { u32::from_be_bytes } else { u32::from_le_bytes };
    let add = |sum: Sum, bytes: &[u8]| {
        let pairs = bytes.as_chunks::<4>().0.as_chunks::<2>().0;
        pairs.iter().fold(sum, |[first, second], &[left, right]| {
            let first = first.wrapping_add(word(left)).wrapping_add(second);
            [first, second.wrapping_add(word(right)).wrapping_add(first)]
        })
    };
    // Each sum goes on from the one before. The damage may be in that one, or in what it sums.
    let mut previous = [stored_sum(&header[24..]), add([0, 0], &header[..24])];
    if previous[0] != previous[1] {
        return Ok(Some((header, 0)));
    }

    let (mut frame, mut first_bad) = ([0; FRAME_HEADER_BYTES + PAGE_BYTES], None);
    for number in 0.. {
        file.read_exact(&mut frame)?;
        let (is_commit, stored) = (frame[4..8] != [0; 4], stored_sum(&frame[16..]));
        // Frames with another salt are left over from before the log last started again.
        if frame[8..16] != header[16..24] {
            first_bad.get_or_insert(number);
            previous = [stored; 2];
            continue;
        }
        let sum_from = |start| add(add(start, &frame[..8]), &frame[FRAME_HEADER_BYTES..]);
        let computed = sum_from(previous[0]);
        let is_good = computed == stored || sum_from(previous[1]) == stored;
        if !is_good {
            first_bad.get_or_insert(number);
        } else if is_commit && first_bad.is_some() {
            break;
        }
        previous = [stored, computed];
    }
    Ok(first_bad.map(|number| (header, number)))
}

fn stored_sum(bytes: &[u8]) -> Sum {
    std::array::from_fn(|index| u32::from_be_bytes(bytes.as_chunks().0[index]))
}
