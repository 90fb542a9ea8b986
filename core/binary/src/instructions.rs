//! A function's bytes without its addresses, and those addresses.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use xxhash_rust::xxh3::xxh3_64;

use crate::elf::Elf;

/// Where the stack protector keeps its value, among the thread's data.
const CANARY: u64 = 0x28;

/// How far before an array its indexed address may lie, as in `table[year - 1900]`.
pub(crate) const LARGEST_BIAS: u64 = 1 << 16;

/// What is done with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Branch,
    /// A call or jump to the pointer that is stored there.
    BranchThrough,
    /// So many bytes are read or written there.
    Exact(u8),
    /// It is kept as a pointer.
    Pointer,
    /// A register is added to it, so it need not lie in the array that is meant.
    Indexed,
}

pub(crate) struct Operand {
    /// The place of its instruction in the function.
    pub offset: u32,
    pub address: u64,
    pub access: Access,
}

#[derive(Default)]
pub(crate) struct Function {
    /// Of its bytes, with zeros for the operands.
    pub hash: u64,
    pub operands: Vec<Operand>,
    /// The lowest offset above 0 that it branches to in itself.
    pub first_label: Option<u64>,
    /// Whether all of its bytes are instructions.
    pub is_valid: bool,
    /// Where its last instruction goes, padding aside.
    pub last: Option<FlowControl>,
    /// Whether it calls a pointer or the kernel, or uses thread-local data.
    pub acts_unseen: bool,
    /// Whether it adds an entry of a table to that table's address, as `switch` does.
    pub adds_offsets: bool,
    /// Addresses that it may compute from its own, as the large code model does.
    pub computed: Vec<u64>,
}

pub(crate) fn decoder(bytes: &[u8], address: u64) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE)
}

pub(crate) fn is_padding(bytes: &[u8]) -> bool {
    let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    // The last instruction may end in zeros too.
    let mut instructions = decoder(bytes, 0).into_iter().take_while(|it| it.ip() < used as u64);
    instructions.all(|it| matches!(it.mnemonic(), Mnemonic::Nop | Mnemonic::Int3))
}

/// The word that an entry of the procedure linkage table jumps through.
pub(crate) fn slot_of_plt(elf: &Elf<'_>, entry: u64) -> Option<u64> {
    let mut instructions = decoder(elf.bytes(entry..entry + 32), entry).into_iter();
    let load = instructions.find(Instruction::is_ip_rel_memory_operand)?;
    Some(load.ip_rel_memory_address())
}

fn has_operand(instruction: &Instruction, kinds: &[OpKind]) -> Option<u32> {
    (0..instruction.op_count()).find(|&index| kinds.contains(&instruction.op_kind(index)))
}

fn memory_operand(elf: &Elf<'_>, instruction: &Instruction) -> Option<(u64, Access)> {
    has_operand(instruction, &[OpKind::Memory])?;
    let address = instruction.memory_displacement64();
    let registers = [instruction.memory_base(), instruction.memory_index()];
    if !instruction.is_ip_rel_memory_operand() {
        let extent = elf.extent();
        let is_near = (extent.start.saturating_sub(LARGEST_BIAS)..=extent.end).contains(&address);
        if !elf.is_fixed || !is_near || instruction.segment_prefix() == Register::FS {
            return None;
        } else if registers != [Register::None; 2] {
            return Some((address, Access::Indexed));
        }
    }
    let access = match (instruction.flow_control(), instruction.memory_size().size()) {
        (FlowControl::IndirectBranch | FlowControl::IndirectCall, _) => Access::BranchThrough,
        (_, size @ 1..=64) => Access::Exact(size as u8),
        _ => Access::Pointer,
    };
    Some((address, access))
}

fn immediate_pointer(elf: &Elf<'_>, instruction: &Instruction) -> Option<u64> {
    let wide = [OpKind::Immediate32, OpKind::Immediate32to64, OpKind::Immediate64];
    let value = instruction.immediate(has_operand(instruction, &wide).filter(|_| elf.is_fixed)?);
    elf.may_be_pointer(value).then_some(value)
}

impl Function {
    pub fn decode(elf: &Elf<'_>, range: Range<u64>) -> Self {
        let bytes = elf.bytes(range.clone());
        let (mut decoder, mut masked) = (decoder(bytes, range.start), bytes.to_vec());
        let mut this = Self { is_valid: true, ..Self::default() };
        let (mut instruction, mut table, mut own) = (Instruction::default(), Register::None, None);
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            let offset = (instruction.ip() - range.start) as usize;
            let mut add = |this: &mut Self, address, access, field: usize, size: usize| {
                masked[offset + field..][..size].fill(0);
                this.operands.push(Operand { offset: offset as u32, address, access });
            };
            let memory = memory_operand(elf, &instruction);
            if instruction.op0_kind() == OpKind::NearBranch64 {
                let target = instruction.near_branch_target();
                if !range.contains(&target) {
                    let size = if instruction.len() < 5 { 1 } else { 4 };
                    add(&mut this, target, Access::Branch, instruction.len() - size, size);
                } else if target > range.start {
                    let label = target - range.start;
                    this.first_label = Some(this.first_label.map_or(label, |it| it.min(label)));
                }
            }
            if let Some((address, access)) = memory {
                let fields = decoder.get_constant_offsets(&instruction);
                add(
                    &mut this,
                    address,
                    access,
                    fields.displacement_offset(),
                    fields.displacement_size(),
                );
                own = own.or(range.contains(&address).then_some(address));
            }
            if let Some(address) = immediate_pointer(elf, &instruction) {
                let fields = decoder.get_constant_offsets(&instruction);
                add(
                    &mut this,
                    address,
                    Access::Pointer,
                    fields.immediate_offset(),
                    fields.immediate_size(),
                );
            }
            match instruction.mnemonic() {
                Mnemonic::INVALID => this.is_valid = false,
                Mnemonic::Syscall => this.acts_unseen = true,
                Mnemonic::Movsxd if instruction.memory_index_scale() == 4 => {
                    table = instruction.memory_base()
                }
                Mnemonic::Add if table != Register::None => {
                    this.adds_offsets |=
                        [instruction.op0_register(), instruction.op1_register()].contains(&table)
                }
                Mnemonic::Mov if instruction.op1_kind() == OpKind::Immediate64 => {
                    this.computed.extend(own.map(|own| own.wrapping_add(instruction.immediate64())))
                }
                _ => {}
            }
            let flow = instruction.flow_control();
            let is_indirect =
                matches!(flow, FlowControl::IndirectBranch | FlowControl::IndirectCall);
            this.acts_unseen |= is_indirect && memory.is_none()
                || instruction.segment_prefix() == Register::FS
                    && instruction.memory_displacement64() != CANARY;
            if instruction.mnemonic() != Mnemonic::Nop {
                this.last = Some(flow);
            }
        }
        Self { hash: xxh3_64(&masked), ..this }
    }
}
