//! Finds the inputs, and gives each its output.

use anyhow::bail;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

#[derive(Clone)]
pub enum Source {
    Stdin,
    File(PathBuf),
    /// A part of a folder that could not be searched, and why.
    Unreadable(PathBuf, String),
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stdin => f.write_str("<stdin>"),
            Self::File(path) | Self::Unreadable(path, _) => {
                f.write_str(&spirv_stow::printable(&path.to_string_lossy()))
            }
        }
    }
}

pub enum Destination {
    Stdout,
    File(PathBuf),
}

impl Destination {
    pub fn extension(&self) -> Option<String> {
        let Self::File(path) = self else { return None };
        Some(path.extension()?.to_string_lossy().to_lowercase())
    }
}

pub struct Job {
    pub source: Source,
    /// Or why the input has nowhere safe to go.
    pub destination: Result<Destination, String>,
}

fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The modules that one argument names, in a fixed order. `skipped` is a folder not to enter.
pub fn sources(input: &Path, skipped: Option<&Path>) -> Vec<Source> {
    if is_standard_stream(input) {
        return vec![Source::Stdin];
    }
    if !input.is_dir() {
        return vec![Source::File(input.into())];
    }
    let is_skipped = |entry: &walkdir::DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && skipped.is_some_and(|skipped| entry.path_is_symlink() || skipped.file_name() == Some(entry.file_name()))
            && entry.path().canonicalize().ok().as_deref() == skipped
    };
    let entries =
        WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| !is_skipped(entry));
    let found: Vec<Source> = (entries.filter_map(|entry| match entry {
        Ok(entry) => {
            (entry.file_type().is_file() && has_extension(entry.path(), "spv")).then(|| Source::File(entry.into_path()))
        }
        // A link back up the tree leads only to files that are found anyway.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) if error.path().is_some_and(|path| !path.is_dir() && !has_extension(path, "spv")) => None,
        Err(error) => Some(Source::Unreadable(
            error.path().unwrap_or(input).into(),
            error.io_error().map_or_else(|| error.to_string(), ToString::to_string),
        )),
    }))
    .collect();
    if found.is_empty() {
        vec![Source::Unreadable(input.into(), "the folder holds no *.spv file".into())]
    } else {
        found
    }
}

/// An absolute path with its links resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => {
            resolved(if parent.as_os_str().is_empty() { Path::new(".") } else { parent }).join(name)
        }
        _ => path.into(),
    })
}

/// An error is wrong usage.
pub fn plan(inputs: &[PathBuf], output: &Path) -> anyhow::Result<Vec<Job>> {
    let names_folder =
        !is_standard_stream(output) && (output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator));
    if let [input] = inputs
        && (is_standard_stream(input) || !input.is_dir())
        && !names_folder
    {
        let destination =
            if is_standard_stream(output) { Destination::Stdout } else { Destination::File(output.into()) };
        let source = if is_standard_stream(input) { Source::Stdin } else { Source::File(input.clone()) };
        return Ok(vec![Job { source, destination: Ok(destination) }]);
    }
    if inputs.iter().any(|input| is_standard_stream(input)) {
        bail!("standard input has no name to mirror: give it alone, with a file as the output");
    }
    if is_standard_stream(output) || output.is_file() {
        bail!("several inputs need a folder as their output, and `{}` is not one", output.display());
    }
    Ok(mirror(inputs, output))
}

/// The path with nothing but names in it.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Lays the inputs out under `output` as they lie under the deepest folder that holds them all.
fn mirror(inputs: &[PathBuf], output: &Path) -> Vec<Job> {
    let anchor = |input: &PathBuf| if input.is_dir() { input.clone() } else { input.parent().unwrap_or(input).into() };
    let anchors: Vec<(PathBuf, PathBuf)> =
        inputs.iter().map(anchor).map(|anchor| (resolved(&Path::new(".").join(&anchor)), anchor)).collect();
    let top = anchors[0]
        .0
        .ancestors()
        .find(|top| anchors.iter().all(|(anchor, _)| anchor.starts_with(top)))
        .unwrap_or(Path::new(""));
    let output_root = resolved(output);
    // These paths are all spelled one way, so they can be compared as text, which is faster.
    let mut seen = FxHashSet::<OsString>::default();
    // Each source, where it is, and its path below the output.
    let mut placed = Vec::new();
    for (input, (absolute, anchor)) in inputs.iter().zip(&anchors) {
        let below_top = plain(absolute.strip_prefix(top).unwrap_or(absolute));
        for source in sources(input, Some(&output_root)) {
            let (Source::File(path) | Source::Unreadable(path, _)) = &source else { continue };
            let below_anchor = plain(path.strip_prefix(anchor).unwrap_or(path));
            let (location, mut relative) = (absolute.join(&below_anchor), below_top.join(&below_anchor));
            if has_extension(&relative, "spvasm") {
                relative.set_extension("spv");
            }
            placed.extend(seen.insert(location.clone().into()).then_some((source, location, relative)));
        }
    }
    let mut claims = FxHashMap::<&OsStr, usize>::default();
    placed.iter().for_each(|(.., relative)| *claims.entry(relative.as_os_str()).or_default() += 1);
    let job = |(source, location, relative): &(Source, PathBuf, PathBuf)| {
        let (path, target) = (output.join(relative), output_root.join(relative));
        let destination = match () {
            () if claims[relative.as_os_str()] > 1 => {
                Err(format!("another input has the same output, {}", path.display()))
            }
            () if seen.contains(target.as_os_str()) && target != *location => {
                Err(format!("its output, {}, is another input", path.display()))
            }
            () => Ok(Destination::File(path)),
        };
        Job { source: source.clone(), destination }
    };
    placed.iter().map(job).collect()
}
