//! Errors as plain data, and their rendering.

use std::fmt;

/// The result of anything that can refuse a module.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Whose fault a refusal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is broken in a way that no pass repairs.
    BadInput,
    /// The input has a meaning, but the result could not be guaranteed to keep it.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// An external program could not be run, or died.
    Tool,
    /// A bug in spirv-stow.
    Internal,
}

/// Why a module was refused: what, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    code: &'static str,
    message: String,
    location: Option<String>,
    notes: Vec<String>,
    help: Option<String>,
}

// Marking these cold keeps every refusal out of the way of the code around it.
impl Diagnostic {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, code: &'static str, message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref());
        Self(Box::new(Details { kind, code, message, location: None, notes: Vec::new(), help: None }))
    }

    #[cold]
    pub(crate) fn bad_input(code: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::BadInput, code, message)
    }

    #[cold]
    pub(crate) fn unsupported(code: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Unsupported, code, message)
    }

    #[cold]
    pub(crate) fn limit(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Limit, "limit", message)
    }

    #[cold]
    pub(crate) fn internal(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Internal, "internal", message)
            .with_help("this is a bug in spirv-stow; please report it with the input")
    }

    /// Sets the location, unless a more precise one is known already.
    #[cold]
    pub(crate) fn at(mut self, location: impl AsRef<str>) -> Self {
        self.0.location.get_or_insert_with(|| printable(location.as_ref()));
        self
    }

    pub(crate) fn with_note(self, note: impl AsRef<str>) -> Self {
        self.with_notes([note])
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.notes.extend(notes.into_iter().map(|note| printable(note.as_ref())));
        self
    }

    pub(crate) fn with_help(mut self, help: impl AsRef<str>) -> Self {
        self.0.help = Some(printable(help.as_ref()));
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// A stable name for the cause, such as `recursion`.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The instruction at fault, with its source line or function.
    pub fn location(&self) -> Option<&str> {
        self.0.location.as_deref()
    }

    /// Supporting facts, such as where a pointer comes from.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// What to do next.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error[{}]: {}", self.code(), self.message())?;
        if let Some(location) = self.location() {
            write!(f, "\n  --> {location}")?;
        }
        for note in self.notes() {
            write!(f, "\n  note: {note}")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// Escapes the characters that a terminal would obey, so that a name from a module stays text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
