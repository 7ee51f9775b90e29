//! Origins under logical addressing: a variable, and a path into it.
//!
//! Images and samplers count as pointers to their descriptors, since Vulkan restricts them alike.

mod accesses;
mod arguments;
mod arithmetic;
mod model;
mod origins;
mod places;
mod roots;
mod webs;

pub use arithmetic::Offset;
pub use origins::Origins;
pub use places::{Descriptor, Place, Places, Root, RootId, Source, Step};
pub use webs::{Fault, Shape, Webs};
