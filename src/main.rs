//! The `spirv-stow` command.

mod cli;

// Also serves the bundled validator's `malloc`, which halves its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
