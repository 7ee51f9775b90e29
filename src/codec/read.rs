//! Words to module.

use super::operands::OperandReader;
use super::sections::Sections;
use super::structure;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Module, Version, grammar};
use crate::limits;
use rspirv::dr::ModuleHeader;

const HEADER_WORDS: usize = 5;

/// Reads a module in either byte order.
pub fn read(words: &[u32]) -> Result<Module> {
    if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
        return read(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
    }
    let header = read_header(words)?;
    let mut reader = OperandReader::new(header.bound);
    let mut sections = Sections::new(header);
    let mut at = HEADER_WORDS;
    while let Some(&first) = words.get(at) {
        let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
        let Some(class) = grammar(opcode) else {
            let message = format!("opcode {opcode} is unknown: the module is damaged, or newer than this tool");
            return Err(Diagnostic::unsupported("unknown-instruction", message).at(format!("word {at}")));
        };
        let located = |error: Diagnostic| error.at(format!("word {at}: Op{}", class.opname));
        if length == 0 {
            return Err(located(Diagnostic::bad_input("malformed", "an instruction has a length of zero")));
        }
        let Some(operands) = words.get(at + 1..at + length) else {
            return Err(located(Diagnostic::bad_input(
                "truncated",
                "the module is truncated in the middle of an instruction",
            )));
        };
        let inst = reader.instruction(class, operands).map_err(located)?;
        sections.push(inst).map_err(located)?;
        at += length;
    }
    let module = sections.finish()?;
    structure::check(&module)?;
    Ok(module)
}

fn read_header(words: &[u32]) -> Result<ModuleHeader> {
    let Some(&[magic_number, version, generator, bound, reserved_word]) = words.first_chunk() else {
        return Err(Diagnostic::bad_input("truncated", "the module is truncated: it ends within its header"));
    };
    if magic_number != spirv::MAGIC_NUMBER {
        return Err(Diagnostic::bad_input(
            "not-spirv",
            format!("the input is not SPIR-V: its magic number is {magic_number:#010x}"),
        ));
    }
    if words.len() > limits::INPUT_BYTES / 4 {
        return Err(Diagnostic::limit(format!("the input is larger than {} MiB", limits::INPUT_BYTES >> 20)));
    }
    if !matches!(version.to_be_bytes(), [0, 1, minor, 0] if Version(minor) <= Version::LATEST) {
        let message = format!("the version word {version:#010x} is not one of SPIR-V 1.0 to {}", Version::LATEST);
        return Err(Diagnostic::unsupported("version", message));
    }
    if bound > limits::ID_BOUND {
        return Err(Diagnostic::limit(format!("the id bound {bound} is above {}", limits::ID_BOUND)));
    }
    Ok(ModuleHeader { magic_number, version, generator, bound, reserved_word })
}
