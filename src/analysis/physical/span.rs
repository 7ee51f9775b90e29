//! Sets of byte offsets.

use std::num::NonZeroU32;

/// The offsets `first`, `first + stride`, ... up to `last`; or, with no `last`, all that are
/// congruent to `first`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    first: i64,
    last: Option<i64>,
    stride: i64,
    /// Whether it has been filled in or run on, beyond the offsets of one array.
    is_loose: bool,
    /// What else holds of its offsets, where one stride cannot say it: those of `rows[i].items[j]` keep to `items`.
    window: Option<Window>,
}

/// The offsets that are at most `width` past `start`, modulo `period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Window {
    start: u32,
    width: u32,
    period: NonZeroU32,
}

impl Window {
    /// `None` if it would hold every offset.
    fn new(start: i64, width: i64, period: i64) -> Option<Self> {
        let modulus = NonZeroU32::new(period.try_into().ok()?).filter(|_| width < period - 1)?;
        Some(Self { start: start.rem_euclid(period) as u32, width: width as u32, period: modulus })
    }
}

/// Offsets are kept below this, so that sums cannot overflow.
const FAR: i64 = 1 << 40;

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// Whether `size` bytes at `start` can share one with `other_size` at `other_start`, modulo `period`.
fn meet(period: i64, (start, size): (i64, i64), (other_start, other_size): (i64, i64)) -> bool {
    period == 0 || {
        let ahead = (other_start - start).rem_euclid(period);
        ahead < size || period - ahead < other_size
    }
}

impl Span {
    pub const START: Self = Self { first: 0, last: Some(0), stride: 0, is_loose: false, window: None };
    pub const ANYWHERE: Self = Self { first: 0, last: None, stride: 1, is_loose: false, window: None };

    fn unbounded(first: i64, stride: i64) -> Self {
        if (1..FAR).contains(&stride) {
            Self { first: first.rem_euclid(stride), last: None, stride, is_loose: false, window: None }
        } else {
            Self::ANYWHERE
        }
    }

    pub fn exact(self) -> Option<i64> {
        (self.stride == 0).then_some(self.first)
    }

    /// Whether the program can mean each of its offsets.
    pub fn is_confined(self) -> bool {
        self.last.is_some() && !self.is_loose
    }

    /// How far its first offset is past a multiple of `unit`.
    pub fn remainder(self, unit: u64) -> u64 {
        self.first.rem_euclid(unit as i64) as u64
    }

    /// The start, width and period of its window, or else of its stride.
    fn frame(self) -> (i64, i64, i64) {
        let parts = |window: Window| (window.start.into(), window.width.into(), window.period.get().into());
        self.window.map_or((self.first, 0, self.stride), parts)
    }

    /// Each start, width and period that all its offsets keep to. A period of 0 repeats nothing.
    fn frames(self) -> impl Iterator<Item = (i64, i64, i64)> {
        let range = self.last.map(|last| (self.first, last - self.first, 0));
        [Some((self.first, 0, self.stride)), self.window.map(|_| self.frame()), range].into_iter().flatten()
    }

    pub fn shifted(self, bytes: i64) -> Self {
        let moved = match self.last {
            _ if bytes.unsigned_abs() >= FAR as u64 || self.first.abs() >= FAR => return Self::ANYWHERE,
            // Going back from a range may start one past its end, which the range leaves out.
            Some(last) if bytes >= 0 || self.stride == 0 => {
                Self { first: self.first + bytes, last: Some(last + bytes), ..self }
            }
            _ => return Self::unbounded(self.first + bytes, self.stride),
        };
        let (start, width, period) = self.frame();
        Self { window: self.window.and_then(|_| Window::new(start + bytes, width, period)), ..moved }
    }

    /// After a run-time index into elements of `stride` bytes, of which there are `count` if that is known.
    pub fn indexed(self, stride: u64, count: Option<u64>) -> Self {
        let (step, reach) = (
            stride.min(FAR as u64) as i64,
            count.filter(|&count| count > 1).map(|count| stride.saturating_mul(count - 1)),
        );
        let stride = gcd(self.stride, step);
        let spread = match (self.last, reach) {
            _ if step == 0 => return self,
            (Some(last), Some(reach)) if reach < FAR as u64 && last < FAR => {
                Self { last: Some(last + reach as i64), stride, is_loose: self.stride != 0, ..self }
            }
            _ if step == FAR => return Self::ANYWHERE,
            _ => Self::unbounded(self.first, stride),
        };
        let (start, width, period) = self.frame();
        let reach = reach.filter(|&reach| reach < FAR as u64);
        Self { window: reach.and_then(|reach| Window::new(start, width + reach as i64, period)), ..spread }
    }

    /// After an index that is never negative, and below `count`, though it need not reach that far.
    pub fn up_to(self, stride: u64, count: u64) -> Self {
        Self { is_loose: true, ..self.indexed(stride, Some(count)) }
    }

    /// After an index that is never negative, into elements of `stride` bytes in an object of `extent` bytes.
    pub fn onwards(self, stride: u64, extent: u64) -> Self {
        let stride = gcd(self.stride, stride.min(FAR as u64) as i64);
        match self.last {
            Some(_) if (1..FAR).contains(&stride) && extent < FAR as u64 && self.first <= extent as i64 => Self {
                last: Some(extent as i64 - (extent as i64 - self.first) % stride),
                stride,
                is_loose: true,
                window: None,
                ..self
            },
            _ if stride == 0 => self,
            _ => Self::unbounded(self.first, stride),
        }
    }

    /// A span that holds this one and the `earlier`, as far as they are in an object of `extent` bytes.
    /// Repeating this ends, since the stride only shrinks, and the start stays or is given up.
    pub fn widened(self, earlier: impl Iterator<Item = Self> + Clone, extent: u64) -> Self {
        let stride = earlier.clone().fold(self.stride, |all, one| gcd(gcd(all, one.stride), self.first - one.first));
        let start = earlier.map(|span| span.last.and(Some(span.first))).min().flatten();
        match start.filter(|&first| self.last.is_some() && first <= self.first) {
            Some(first) => Self::START.shifted(first).onwards(stride as u64, extent),
            None => Self::unbounded(self.first, stride),
        }
    }

    /// Whether `size` bytes here can share one with `other_size` bytes there.
    pub fn overlaps(self, size: u64, other: Self, other_size: u64) -> bool {
        let [size, other_size] = [size, other_size].map(|size| size.min(FAR as u64) as i64);
        if let (Some(last), Some(other_last)) = (self.last, other.last)
            && (last + size <= other.first || other_last + other_size <= self.first)
        {
            return false;
        }
        self.stride == 0 && other.stride == 0
            || self.frames().all(|(start, width, period)| {
                other.frames().all(|(other_start, other_width, other_period)| {
                    meet(gcd(period, other_period), (start, width + size), (other_start, other_width + other_size))
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// A span, and offsets that it must cover.
    fn spans() -> impl Strategy<Value = (Span, Vec<i64>)> {
        prop::collection::vec((0..4, -9i64..40, 1u64..5), 0..5).prop_map(|steps| {
            steps.into_iter().fold((Span::START, vec![0]), |(span, offsets), (kind, bytes, count)| {
                let spread = |range: std::ops::Range<i64>| {
                    offsets.iter().flat_map(|offset| range.clone().map(move |k| offset + k * bytes.abs())).collect()
                };
                match kind {
                    0 => (span.shifted(bytes), offsets.iter().map(|offset| offset + bytes).collect()),
                    1 => (span.indexed(bytes.unsigned_abs(), Some(count)), spread(0..count as i64)),
                    2 => (span.onwards(bytes.unsigned_abs(), 1000), spread(0..3)),
                    _ => (span.indexed(bytes.unsigned_abs(), None), spread(-2..3)),
                }
            })
        })
    }

    proptest! {
        #[test]
        fn no_real_overlap_is_missed((a, here) in spans(), (b, there) in spans(), (c, _) in spans(), size in 1i64..9, other in 1i64..9) {
            if here.iter().any(|x| there.iter().any(|y| *x < y + other && *y < x + size)) {
                prop_assert!(a.overlaps(size as u64, b, other as u64));
                prop_assert!(a.widened([c].into_iter(), 1000).overlaps(size as u64, b, other as u64));
                prop_assert!(c.widened([a].into_iter(), 1000).overlaps(size as u64, b, other as u64));
            }
        }
    }

    #[test]
    fn only_the_elements_of_one_array_are_confined() {
        let elements = Span::START.shifted(8).indexed(24, Some(3));
        assert!(elements.is_confined());
        assert!(!elements.indexed(4, Some(4)).is_confined());
        assert!(!Span::START.onwards(4, 72).is_confined());
    }

    #[test]
    fn an_array_in_an_array_of_structs_keeps_to_itself() {
        let rows = Span::START.indexed(32, Some(4));
        let items = rows.shifted(8).indexed(8, Some(2));
        assert!(!items.overlaps(8, rows, 8) && !items.overlaps(8, Span::START.shifted(56), 8));
        assert!(items.overlaps(8, Span::START.shifted(48), 4));
        assert!(!rows.overlaps(8, Span::START.shifted(40).indexed(4, Some(6)), 4));
    }

    #[test]
    fn the_fields_of_an_array_of_structs_stay_apart() {
        let elements = Span::START.indexed(16, None);
        assert!(!elements.overlaps(8, elements.shifted(8), 4));
        assert!(!Span::START.indexed(4, Some(4)).overlaps(4, Span::START.shifted(16), 8));
    }
}
