//! The record of what the passes did.

use crate::diag::printable;
use crate::profile::Pass;

/// How much an [`Event`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Level {
    /// A change that the module's user must know of, such as a dropped export. Always recorded.
    Notice,
    /// A change, and why. Recorded under [`Options::explain`](crate::Options::explain).
    Changed,
    /// A candidate left alone, and why. Recorded under [`Options::explain`](crate::Options::explain).
    Skipped,
}

/// One thing that a pass did or declined to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The pass, or `None` for a profile's own rewrites.
    pub pass: Option<Pass>,
    /// How much it matters.
    pub level: Level,
    /// What was done to what, and why.
    pub message: String,
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    pub explain: bool,
    pub pass: Option<Pass>,
    pub events: Vec<Event>,
}

impl Log {
    pub fn notice(&mut self, message: String) {
        self.push(Level::Notice, message);
    }

    pub fn changed(&mut self, message: impl FnOnce() -> String) {
        if self.explain {
            self.push(Level::Changed, message());
        }
    }

    pub fn skipped(&mut self, message: impl FnOnce() -> String) {
        if self.explain {
            self.push(Level::Skipped, message());
        }
    }

    fn push(&mut self, level: Level, message: String) {
        self.events.push(Event { pass: self.pass, level, message: printable(&message) });
    }
}
