//! The code that notes a function's entry.
//!
//! The tracer replaces a function's first five bytes with a jump to its stub. The stub sets the
//! function's flag, runs the instructions that the jump replaced, and jumps back. It raises no signal
//! and makes no system call, so threads, signal handlers and crashes are all the same to it.

use iced_x86::{Code, FlowControl, Instruction};

use crate::elf::Elf;
use crate::fingerprints::FIRST_PIECE;
use crate::image::Patches;
use crate::instructions::decoder;
use crate::pieces::Pieces;

const JUMP: u64 = 5;
pub(crate) const PAGE: usize = 4096;
/// The bytes before the first flag, which say whether the trace is whole.
pub(crate) const HEADER: usize = 8;

/// What a library's `_init` calls if anything defines it, as the tracer does.
const HOOK: &str = "__gmon_start__";

/// `labels` are the sorted addresses within functions that anything leads to.
pub(crate) fn patches(
    elf: &Elf<'_>,
    pieces: &Pieces<'_>,
    wanted: impl Iterator<Item = usize>,
    labels: &[u64],
) -> Option<Patches> {
    let extent = elf.extent();
    let calls_hook = elf.dynamic_symbols.iter().any(|it| it.name == HOOK && !it.is_defined);
    let is_loaded = if elf.is_program { !elf.needed.is_empty() } else { calls_hook };
    if !is_loaded || extent.end > 1 << 30 {
        return None;
    }
    let displaced = |index: usize| {
        let piece = &pieces.0[index];
        let start = piece.range.start;
        // Padding may follow a function that is shorter than the jump.
        let room = pieces.gap(index + 1, elf.section(start)?).end.min(elf.text.end);
        let instructions = first_instructions(elf.bytes(piece.range.clone()), start)?;
        let end = instructions.last()?.next_ip().max(start + JUMP);
        let label = labels.get(labels.partition_point(|&label| label <= start));
        let is_free = start >= elf.text.start && end <= room && label.is_none_or(|&it| it >= end);
        (is_free && piece.is_plain_function()).then_some((index, instructions))
    };
    let sites = Vec::from_iter(wanted.filter_map(displaced));
    let flags = (HEADER + sites.len()).next_multiple_of(PAGE);
    let mut patches =
        Patches { dynamic: elf.dynamic?, extent: (extent.start, extent.end), ..Patches::default() };
    for (number, (index, instructions)) in sites.iter().enumerate() {
        let start = pieces.0[*index].range.start;
        patches.units.push((FIRST_PIECE + index) as u32);
        patches.sites.extend(
            [start as u32, patches.stubs.len() as u32].map(u32::to_le_bytes).as_flattened(),
        );
        patches.sites.extend(elf.bytes(start..start + JUMP).iter().chain(&[0; 3]));
        patches.set_flag((HEADER + number) as i64 - flags as i64);
        instructions.iter().for_each(|instruction| patches.relocate(elf, instruction));
        patches.stubs.push(0xe9);
        patches.distance_to(instructions.last()?.next_ip(), 0);
    }
    (!sites.is_empty()).then_some(patches)
}

/// The instructions that the jump covers, if a stub can run them.
fn first_instructions(bytes: &[u8], start: u64) -> Option<Vec<Instruction>> {
    let covered = decoder(bytes, start).into_iter().take_while(|it| it.ip() < start + JUMP);
    let instructions = Vec::from_iter(covered);
    let can_move = |instruction: &Instruction| match instruction.flow_control() {
        FlowControl::Next | FlowControl::Return | FlowControl::IndirectBranch => true,
        FlowControl::UnconditionalBranch => instruction.is_jmp_short_or_near(),
        FlowControl::ConditionalBranch => instruction.is_jcc_short_or_near(),
        // It is as long as the jump, so it returns to an instruction that is left in place.
        FlowControl::Call => instruction.code() == Code::Call_rel32_64,
        _ => false,
    };
    instructions.iter().all(can_move).then_some(instructions)
}

impl Patches {
    /// Appends the distance to an address of the image. `rest` bytes of the instruction follow.
    fn distance_to(&mut self, address: u64, rest: usize) {
        self.distances.push(self.stubs.len() as u32);
        let end = self.stubs.len() + 4 + rest;
        self.stubs.extend((address as u32).wrapping_sub(end as u32).to_le_bytes());
    }

    /// The flag lies at this offset from the stubs. It is tested first, so that threads do not fight
    /// over its cache line.
    fn set_flag(&mut self, flag: i64) {
        let compare: (&[u8], u8) = (&[0x80, 0x3d], 0); // cmp byte [flag], 0
        let store: (&[u8], u8) = (&[0x75, 0x07, 0xc6, 0x05], 1); // jne over; mov byte [flag], 1
        for (opcode, value) in [compare, store] {
            self.stubs.extend(opcode);
            let end = self.stubs.len() as i64 + 5;
            self.stubs.extend(((flag - end) as i32).to_le_bytes().into_iter().chain([value]));
        }
    }

    fn relocate(&mut self, elf: &Elf<'_>, instruction: &Instruction) {
        let bytes = elf.bytes(instruction.ip()..instruction.next_ip());
        match instruction.flow_control() {
            FlowControl::UnconditionalBranch => self.stubs.push(0xe9),
            FlowControl::ConditionalBranch => {
                // The opcode comes just before the distance, and has the condition in its low half.
                let opcode = bytes[bytes.len() - if instruction.is_jcc_short() { 2 } else { 5 }];
                self.stubs.extend([0x0f, 0x80 | opcode & 0x0f]);
            }
            // The callee must return into the function, where an unwinder can find its way.
            FlowControl::Call => {
                self.stubs.extend([0x50, 0x50, 0x48, 0x8d, 0x05]); // push rax; push rax; lea rax, [..]
                self.distance_to(instruction.next_ip(), 0);
                self.stubs.extend([0x48, 0x89, 0x44, 0x24, 0x08, 0x58, 0xe9]); // mov [rsp+8], rax; pop rax; jmp
            }
            _ if instruction.is_ip_rel_memory_operand() => {
                let mut decoder = decoder(bytes, instruction.ip());
                let again = decoder.decode();
                let field = decoder.get_constant_offsets(&again).displacement_offset();
                self.stubs.extend(&bytes[..field]);
                self.distance_to(instruction.ip_rel_memory_address(), bytes.len() - field - 4);
                return self.stubs.extend(&bytes[field + 4..]);
            }
            _ => return self.stubs.extend(bytes),
        }
        self.distance_to(instruction.near_branch_target(), 0);
    }
}
