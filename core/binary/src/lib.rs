//! The functions and data of built programs and shared libraries, and which of them a process enters.
//! Internal to testwake: nothing here is a stable API.
//!
//! [`Image::read`] splits a linked x86-64 ELF file into [`Unit`]s. A unit's fingerprint has each
//! address replaced by the name or the constant that it leads to, so it stays the same when other code
//! moves. The linked file is read, and not its objects, since only it shows what LTO and the linker
//! made of them. A [`Tracer`] then tells which functions a process entered through a pointer. Those that
//! it entered by a direct call follow from the units' references.
//!
//! | Module | Job |
//! |---|---|
//! | `elf` | The sections, symbols and relocations of a file |
//! | `pieces` | Which symbol each address belongs to |
//! | `instructions` | A function's bytes without its addresses, and those addresses |
//! | `literals` | Where a constant that has no symbol ends |
//! | `lines` | The file that debug information gives for a function |
//! | `unwinding` | What each function does with an exception |
//! | `fingerprints` | Follows addresses to names and constants |
//! | `assembling` | Makes an [`Image`] of all that |
//! | `cases` | Finds the constructors that only register test cases |
//! | `stubs`, `tracer` | The code that notes a function's entry, and the library that installs it |

mod assembling;
mod cases;
mod elf;
mod fingerprints;
mod image;
mod instructions;
mod lines;
mod literals;
mod names;
mod pieces;
mod stubs;
mod tracer;
mod unwinding;

pub use elf::{Interface, Unreadable, check};
pub use image::{Binding, Export, Framework, Image, Kind, Patches, Reference, Target, Unit};
pub use names::without_version;
pub use tracer::{Entries, Tracer};
