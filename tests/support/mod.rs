//! What the tests share: drivers, reference tools, and the generator of random programs.

// Each test binary uses its own part.
#![allow(dead_code)]

pub mod idioms;
pub mod opencl;
pub mod program;
pub mod random;
pub mod shapes;
pub mod tools;
pub mod vulkan;

use spirv_stow::{Options, Output, Pass, Validation};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// One run of a module. `src` and `dst` are storage buffers 0 and 1, or the first two kernel
/// arguments. Uniform buffer 2, or the third argument, is [`table`]. Push constants are `3 * i + 1`.
#[derive(Clone)]
pub struct Dispatch {
    pub src: Vec<u32>,
    pub dst_words: usize,
    pub groups: u32,
    /// For kernels; a shader has its own.
    pub group_size: usize,
}

impl Dispatch {
    /// What the `.expected` files in `shaders/` hold the results of.
    pub fn standard() -> Self {
        Self {
            src: (0..256u32).map(|i| i.wrapping_mul(2654435761) >> 16).collect(),
            dst_words: 256,
            groups: 4,
            group_size: 64,
        }
    }

    /// The standard input, over and over for this many groups.
    pub fn repeated(groups: u32) -> Self {
        let standard = Self::standard();
        let dst_words = groups as usize * standard.group_size;
        Self { src: standard.src.iter().copied().cycle().take(dst_words).collect(), dst_words, groups, ..standard }
    }

    /// Runs a shader on lavapipe, or a kernel on PoCL, and gives `dst`.
    pub fn run(&self, module: &[u32]) -> Vec<u32> {
        self.run_for(Duration::ZERO, module).0
    }

    /// Gives `dst` and the fastest time. An idle GPU takes a while to reach its full speed, so a count of runs would not do.
    pub fn time(&self, module: &[u32]) -> (Vec<u32>, Duration) {
        self.run_for(Duration::from_millis(200), module)
    }

    fn run_for(&self, period: Duration, module: &[u32]) -> (Vec<u32>, Duration) {
        if is_kernel(module) { opencl::run(module, self, period) } else { vulkan::run(module, self, &[], period) }
    }
}

/// The shortest time that `run` gives, when it runs once and then until `period` is over.
fn fastest(period: Duration, run: impl Fn() -> Duration) -> Duration {
    let (first, start) = (run(), Instant::now());
    std::iter::from_fn(|| (start.elapsed() < period).then(&run)).fold(first, Duration::min)
}

pub fn table() -> Vec<u32> {
    (0..256).map(|i| i * i + 7).collect()
}

/// Each instruction's opcode and operand words.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (spirv::Op, &[u32])> {
    let mut rest = &module[5..];
    std::iter::from_fn(move || {
        let inst = rest.split_off(..(*rest.first()? >> 16) as usize)?;
        Some((spirv::Op::from_u32(inst[0] & 0xffff)?, &inst[1..]))
    })
}

pub fn declares(module: &[u32], capability: spirv::Capability) -> bool {
    instructions(module).any(|(op, operands)| op == spirv::Op::Capability && operands == [capability as u32])
}

pub fn is_kernel(module: &[u32]) -> bool {
    instructions(module)
        .any(|(op, operands)| op == spirv::Op::MemoryModel && operands[1] == spirv::MemoryModel::OpenCL as u32)
}

pub fn first_entry_name(module: &[u32]) -> std::ffi::CString {
    let (_, operands) = instructions(module).find(|(op, _)| *op == spirv::Op::EntryPoint).expect("an entry point");
    std::ffi::CStr::from_bytes_until_nul(&bytes(&operands[2..])).unwrap().into()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files with an extension below a folder of the repository, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository(folder)).sort_by_file_name().into_iter();
    let found: Vec<_> = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    assert!(!found.is_empty(), "no *.{extension} in {folder}");
    found
}

/// The values in the `.expected` file beside a module.
pub fn expected(module: &Path) -> Vec<u32> {
    std::fs::read_to_string(module.with_extension("expected"))
        .unwrap()
        .split_whitespace()
        .map(|value| value.parse().unwrap())
        .collect()
}

/// Assembly to words, valid or not.
pub fn assemble(text: &str) -> Vec<u32> {
    transform(text.as_bytes(), &Options::default().with_passes([]).with_validation(Validation::Off)).words
}

pub fn transform(input: &[u8], options: &Options) -> Output {
    spirv_stow::transform(input, options).unwrap_or_else(|error| panic!("{error}"))
}

pub fn run_passes(module: &[u32], passes: &[Pass]) -> Output {
    transform(&bytes(module), &Options::default().with_passes(passes.iter().copied()))
}
