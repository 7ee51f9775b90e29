//! Reads inputs, and writes outputs so that a failure or a kill leaves the old file whole.

use super::jobs::Source;
use anyhow::{Context, Result, bail};
use spirv_stow::limits::INPUT_BYTES;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

pub fn read(source: &Source) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = INPUT_BYTES as u64 + 1;
    match source {
        Source::Stdin => io::stdin().take(limit).read_to_end(&mut bytes),
        Source::Unreadable(_, why) => bail!("{why}"),
        Source::File(path) => File::open(path).and_then(|file| {
            let size = file.metadata()?.len();
            if size >= limit {
                return Err(io::Error::new(
                    ErrorKind::FileTooLarge,
                    format!("it is larger than the limit of {} MiB", INPUT_BYTES >> 20),
                ));
            }
            #[cfg(target_os = "linux")]
            super::heap::prepare_for(size as usize);
            bytes.reserve_exact(size as usize + 1);
            file.take(limit).read_to_end(&mut bytes)
        }),
    }
    .context("cannot read the input")?;
    // A pipe's size is known only now.
    #[cfg(target_os = "linux")]
    super::heap::prepare_for(bytes.len());
    Ok(bytes)
}

pub fn write_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // The reader has had all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = match fs::symlink_metadata(path) {
        Ok(link) if link.is_symlink() && !path.metadata().is_ok_and(|target| target.is_file()) && path.exists() => {
            fs::write(path, bytes)
        }
        Ok(link) if link.is_symlink() => {
            path.canonicalize().and_then(|target| replace(&target, bytes, Some(target.metadata()?.permissions())))
        }
        #[cfg(target_os = "linux")]
        Ok(old) if old.is_file() && old.len() == bytes.len() as u64 && touch_if_equal(path, bytes).is_some() => Ok(()),
        Ok(old) if old.is_file() => replace(path, bytes, Some(old.permissions())),
        // A device or a pipe, which must not be replaced.
        Ok(_) => fs::write(path, bytes),
        Err(_) => replace(path, bytes, None).or_else(|error| match error.kind() {
            ErrorKind::NotFound => fs::create_dir_all(folder_of(path)).and_then(|()| replace(path, bytes, None)),
            _ => Err(error),
        }),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Replacing a file makes ext4 flush it, which doubles the time of a rebuild. Build systems still need the new date.
#[cfg(target_os = "linux")]
fn touch_if_equal(path: &Path, bytes: &[u8]) -> Option<()> {
    use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};
    // The kernel's clock for files lags behind `SystemTime`'s.
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let (mut file, mut old) = (File::open(path).ok()?, Vec::with_capacity(bytes.len()));
    file.read_to_end(&mut old).ok().filter(|_| old == bytes)?;
    futimens(&file, &Timestamps { last_access: now, last_modification: now }).ok()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replace(path: &Path, bytes: &[u8], old: Option<Permissions>) -> io::Result<()> {
    let fill = |mut file: &File| {
        file.write_all(bytes).and_then(|()| old.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions)))
    };
    let (folder, temporary) = (folder_of(path), tempfile::Builder::new());
    // A file without a name leaves nothing behind if the process is killed while it writes.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        if let Ok(file) =
            open(folder, OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC, Mode::from(0o666)).map(File::from)
        {
            fill(&file)?;
            let link = |name: &Path| {
                // Before Linux 6.10, only the slower way is open to everyone.
                let unnamed = || format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
                linkat(&file, "", CWD, name, AtFlags::EMPTY_PATH)
                    .or_else(|_| linkat(CWD, unnamed(), CWD, name, AtFlags::SYMLINK_FOLLOW))
                    .map_err(io::Error::from)
            };
            if old.is_none() && link(path).is_ok() {
                return Ok(());
            }
            if let Ok(named) = temporary.make_in(folder, link) {
                return Ok(named.persist(path)?);
            }
        }
    }
    let named = temporary.make_in(folder, |name| File::create_new(name))?;
    fill(named.as_file())?;
    named.persist(path).map(drop).map_err(Into::into)
}
