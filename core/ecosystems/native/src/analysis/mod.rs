//! C and C++: which objects a program really uses, and what an edit can take away from one.

mod closure;
mod losses;
mod objects;
mod outline;
mod tokens;

pub use closure::{Link, Reason};
pub use losses::{Loss, Macros};
pub use objects::{ObjectId, Objects, Symbol};
pub use outline::{Dialect, Outline};
