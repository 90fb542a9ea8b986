//! Sorted sets of integers as LEB128 gaps: one or two bytes a member for dense sets.

pub fn put(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn take(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Writes the count of `ascending`, then its gaps.
pub fn put_set(out: &mut Vec<u8>, ascending: impl ExactSizeIterator<Item = u32>) {
    put(out, ascending.len() as u32);
    let mut previous = 0;
    for member in ascending {
        put(out, member - previous);
        previous = member;
    }
}

/// Reads what [`put_set`] wrote; `None` if the bytes are cut short.
pub fn take_set(bytes: &mut &[u8], mut each: impl FnMut(u32)) -> Option<()> {
    let mut member = 0u32;
    for _ in 0..take(bytes)? {
        member = member.checked_add(take(bytes)?)?;
        each(member);
    }
    Some(())
}
