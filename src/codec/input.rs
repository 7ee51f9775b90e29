//! Tells binary from assembly text from everything else.

use crate::diag::{Diagnostic, Result};
use crate::ir::Version;
use crate::limits;
use std::borrow::Cow;

pub enum Input<'a> {
    Words(Cow<'a, [u32]>),
    /// Assembly, and the version that its `; Version:` comment gives.
    Assembly(Cow<'a, str>, Option<Version>),
}

pub fn decode(bytes: &[u8]) -> Result<Input<'_>> {
    if bytes.len() > limits::INPUT_BYTES {
        return Err(Diagnostic::limit(format!("the input is larger than {} MiB", limits::INPUT_BYTES >> 20)));
    }
    if bytes.is_empty() {
        return Err(Diagnostic::bad_input("not-spirv", "the input is empty"));
    }
    let (words, rest) = bytes.as_chunks::<4>();
    if words
        .first()
        .is_some_and(|&first| [u32::from_le_bytes(first), u32::from_be_bytes(first)].contains(&spirv::MAGIC_NUMBER))
    {
        if !rest.is_empty() {
            let message = format!("the module is truncated: its {} bytes are not a whole number of words", bytes.len());
            return Err(Diagnostic::bad_input("truncated", message));
        }
        let in_place = bytemuck::try_cast_slice(bytes).ok().filter(|_| cfg!(target_endian = "little"));
        let copy = || words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        return Ok(Input::Words(in_place.map_or_else(copy, Cow::Borrowed)));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let mut tokens = text.lines().flat_map(|line| line.split(';').next()).flat_map(str::split_whitespace);
    let is_opcode = |token: &str| token.strip_prefix("Op").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    if !tokens.next().is_some_and(|first| is_opcode(first) || first.starts_with('%') && tokens.next() == Some("=")) {
        let start = bytes[..bytes.len().min(32)].escape_ascii();
        return Err(Diagnostic::bad_input(
            "not-spirv",
            format!("the input is not SPIR-V, binary or assembly: it starts with \"{start}\""),
        ));
    }
    if malformed || text.contains('\0') {
        return Err(Diagnostic::bad_input("assembly", "the assembly is not UTF-8 or UTF-16 text"));
    }
    let header = text.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with(';'));
    let version = header.filter_map(|line| line.strip_prefix("; Version: 1.")?.parse().ok()).map(Version).next();
    Ok(Input::Assembly(text, version))
}
