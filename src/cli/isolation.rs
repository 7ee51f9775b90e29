//! The last defence against the bundled validator, whose failed assertions kill the process.
//!
//! The library keeps the known causes from reaching it. If it dies all the same, the command starts
//! again with each module validated in a child process, so that only that module is refused. Outputs
//! are atomic and passes idempotent, so doing the finished ones again is harmless.

use spirv_stow::{Options, Validation};
use std::io::Read;

/// The flag that the restarted command gets.
const FLAG: &str = "--isolate-validator";
/// Set for the restarted command. Without the flag, it marks one of that command's validators.
const VARIABLE: &str = "SPIRV_STOW_ISOLATED";

pub fn is_validator() -> bool {
    std::env::var_os(VARIABLE).is_some() && !std::env::args_os().any(|argument| argument == FLAG)
}

/// Validation by a copy of this program.
pub fn validation() -> Validation {
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var(VARIABLE, "1") };
    Validation::Program(std::env::current_exe().unwrap_or_else(|_| "spirv-stow".into()))
}

/// Acts as `spirv-val --target-env ENV ... -`.
pub fn validate() -> bool {
    let mut options = Options::default().with_passes([]);
    options.target_env = std::env::args().nth(2).and_then(|env| env.parse().ok());
    let mut bytes = Vec::new();
    let is_read = std::io::stdin().read_to_end(&mut bytes).is_ok();
    let complain = |error: spirv_stow::Diagnostic| {
        eprintln!("{}", error.message().split_once(": ").map_or(error.message(), |(_, complaint)| complaint));
        error.notes().iter().for_each(|note| eprintln!("{note}"));
    };
    is_read && spirv_stow::transform(&bytes, &options).map_err(complain).is_ok()
}

/// From now on a fatal signal restarts the command, or if its input cannot be read twice, refuses that.
#[cfg(unix)]
pub fn restart_on_death(can_restart: bool) {
    use std::ffi::{CString, OsString, c_char};
    use std::os::unix::ffi::OsStringExt;
    use std::sync::atomic::{AtomicPtr, Ordering};

    static COMMAND: AtomicPtr<*const c_char> = AtomicPtr::new(std::ptr::null_mut());

    extern "C" fn restart(_signal: i32) {
        const MESSAGE: &[u8] = b"error[tool]: the bundled validator died on this module\n";
        let command = COMMAND.load(Ordering::Acquire);
        // SAFETY: all three are safe in a signal handler, and the command line is never freed.
        unsafe {
            if !command.is_null() {
                libc::execv(*command, command);
            }
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }

    if let (true, Ok(program)) = (can_restart, std::env::current_exe()) {
        let line = [program.into(), OsString::from(FLAG)].into_iter().chain(std::env::args_os().skip(1));
        let words = line.filter_map(|word| CString::new(word.into_vec()).ok()).map(|word| word.into_raw().cast_const());
        COMMAND.store(words.chain([std::ptr::null()]).collect::<Vec<_>>().leak().as_mut_ptr(), Ordering::Release);
    }
    // SAFETY: an all-zero `sigaction` is a valid one, and `restart` does only what a handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = restart as extern "C" fn(i32) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
        for signal in [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

#[cfg(not(unix))]
pub fn restart_on_death(_can_restart: bool) {}
