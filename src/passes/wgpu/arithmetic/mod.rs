//! Instructions on values that naga lacks, or reads as other ones.

mod bitcasts;
mod composites;
mod floats;
mod integers;
mod precise;
mod shapes;
mod signs;
mod widen;

pub use bitcasts::expand_bitcasts;
pub use composites::expand_composites;
pub use floats::expand_floats;
pub use integers::{expand_integers, narrow_operands};
pub use precise::isolate_precise;
pub use shapes::expand_shapes;
pub use signs::match_signs;
pub use widen::widen;
