//! What a physical pointer, or an integer that might be one, can be.

use super::span::Span;
use crate::analysis::NearMap;
use crate::analysis::flow::{Instance, Node, Origin};
use crate::ir::{Id, StorageClass};

/// A variable whose contents are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub variable: Id,
    pub owner: Option<Instance>,
    /// That of its address, which no other has.
    pub node: Node,
}

impl Object {
    pub fn number(self) -> u32 {
        self.node.number() as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A kernel's buffer, or a variable whose contents are not followed.
    Plain,
    /// Anything of its class whose address has been lost track of.
    Wild,
    Object(Object, Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub class: StorageClass,
    pub target: Target,
    /// Whether its bits are those of a pointer that repair rewrites, rather than a named one.
    pub is_open: bool,
}

impl Address {
    /// Bits that are all zero: as a pointer, null.
    pub const ZERO: Origin = Origin(1);
    /// Any other bits: as a pointer, unknown.
    pub const DATA: Origin = Origin(2);
    const FIRST: u32 = 3;
}

pub struct Addresses {
    all: Vec<Address>,
    numbers: NearMap<(StorageClass, bool, Option<Span>), Origin>,
}

impl Addresses {
    pub fn with_capacity(count: usize) -> Self {
        Self { all: Vec::with_capacity(count), numbers: NearMap::with_capacity(count) }
    }

    #[inline(always)]
    pub fn get(&self, origin: Origin) -> Option<Address> {
        self.all.get(origin.0.checked_sub(Address::FIRST)? as usize).copied()
    }

    /// All so far, in order.
    pub fn origins(&self) -> impl Iterator<Item = Origin> + use<> {
        (0..Address::FIRST + self.all.len() as u32).map(Origin)
    }

    pub fn intern(&mut self, address: Address) -> Origin {
        let (number, span) = match address.target {
            Target::Plain => (0, None),
            Target::Wild => (1, None),
            Target::Object(object, span) => (2 + object.number(), Some(span)),
        };
        let key = (address.class, address.is_open, span);
        self.numbers.get(number, &key).unwrap_or_else(|| {
            let origin = Origin(Address::FIRST + self.all.len() as u32);
            self.all.push(address);
            self.numbers.add(number, key, origin);
            origin
        })
    }
}

/// The storage classes that a pointer can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes {
    bits: u8,
    pub nullable: bool,
}

impl Classes {
    /// Where a tag lies in an encoded pointer.
    pub const TAG_SHIFT: u64 = 61;
    /// In the order of their tags. CrossWorkgroup is zero, so that its pointers keep their bits.
    const KNOWN: [StorageClass; 5] = [
        StorageClass::CrossWorkgroup,
        StorageClass::Function,
        StorageClass::Workgroup,
        StorageClass::UniformConstant,
        StorageClass::Input,
    ];

    pub fn tag(class: StorageClass) -> Option<u32> {
        (0..Self::KNOWN.len() as u32).find(|&tag| Self::KNOWN[tag as usize] == class)
    }

    /// Says whether the class is one that a tag can stand for.
    pub fn insert(&mut self, class: StorageClass) -> bool {
        Self::tag(class).map(|tag| self.bits |= 1 << tag).is_some()
    }

    pub fn union(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits, nullable: self.nullable || other.nullable }
    }

    /// Each class, with its tag.
    pub fn iter(self) -> impl Iterator<Item = (u32, StorageClass)> {
        (0..).zip(Self::KNOWN).filter(move |(tag, _)| self.bits & 1 << tag != 0)
    }

    pub fn without_null(self) -> Self {
        Self { nullable: false, ..self }
    }

    pub fn is_mixed(self) -> bool {
        self.bits & self.bits.wrapping_sub(1) != 0
    }

    pub fn only(self) -> Option<StorageClass> {
        (self.bits != 0 && !self.is_mixed()).then(|| Self::KNOWN[self.bits.trailing_zeros() as usize])
    }

    /// Whether any of them has a tag other than zero.
    pub fn needs_tag(self) -> bool {
        self.bits > 1
    }
}
