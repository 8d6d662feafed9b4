//! Finds and reads the files that hold kernels.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use warpsight_analysis::Format;
use warpsight_syntax::vyre;

use super::encoding::Encoding;

pub(crate) const NOT_A_DESCRIPTOR: &str =
    "not a vyre descriptor; expected a JSON object with `bindings`, `dispatch` and `body`";

#[derive(Clone)]
pub(crate) struct Input {
    pub file: PathBuf,
    /// As it is shown.
    pub path: String,
    pub encoding: Encoding,
    /// Without a byte-order mark.
    pub text: String,
    pub format: Format,
}

/// The inputs that `paths` name, in order, or why one cannot be read.
pub(crate) fn gather(paths: &[PathBuf]) -> impl Iterator<Item = Result<Input, String>> {
    paths.iter().flat_map(|path| -> Box<dyn Iterator<Item = _>> {
        if path.is_dir() && !is_standard_input(path) {
            Box::new(walk(path))
        } else {
            Box::new(std::iter::once(read(path)))
        }
    })
}

/// Reads a file that was named, and so must be a kernel.
pub(crate) fn read(path: &Path) -> Result<Input, String> {
    load(path)?.ok_or_else(|| format!("{}: {NOT_A_DESCRIPTOR}", name(path)))
}

/// Leaves out hidden and ignored files, and JSON that is no descriptor.
fn walk(directory: &Path) -> impl Iterator<Item = Result<Input, String>> + use<> {
    entries(directory).filter_map(|entry| match entry {
        Ok(entry) if format_by_name(entry.path()).is_some() && !entry.path().is_dir() => {
            load(entry.path()).transpose()
        }
        Ok(_) => None,
        Err(error) => Some(Err(error.to_string())),
    })
}

/// The `.kir` files in a directory that are neither hidden nor ignored.
pub(crate) fn sources(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = entries(directory).flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| format_by_name(path) == Some(Format::Kir) && path.is_file())
}

/// The PTX files in a directory. They are built, so they are looked for in ignored folders too.
pub(crate) fn builds(
    directory: &Path,
    depth: Option<usize>,
) -> impl Iterator<Item = PathBuf> + use<> {
    const INSTALLED: [&str; 4] = [".git", "node_modules", "site-packages", "__pycache__"];
    let mut walk = ignore::WalkBuilder::new(directory);
    walk.standard_filters(false).max_depth(depth);
    walk.filter_entry(|entry| !INSTALLED.iter().any(|name| entry.file_name() == *name));
    let paths = walk.build().flatten().take(super::MOST_ENTRIES).map(ignore::DirEntry::into_path);
    paths.filter(|path| format_by_name(path) == Some(Format::Ptx))
}

fn entries(directory: &Path) -> ignore::Walk {
    ignore::WalkBuilder::new(directory).sort_by_file_name(Ord::cmp).build()
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn name(path: &Path) -> String {
    path.display().to_string()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether the name is that of a CUDA, C++ or Python source.
pub(crate) fn is_compiled_to_ptx(path: &Path) -> bool {
    ["cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hpp", "inl", "py"]
        .contains(&extension(path).as_str())
}

pub(crate) fn format_by_name(path: &Path) -> Option<Format> {
    match extension(path).as_str() {
        "kir" => Some(Format::Kir),
        "json" => Some(Format::VyreJson),
        "ptx" => Some(Format::Ptx),
        _ => None,
    }
}

fn format_by_contents(text: &str) -> Format {
    let mut lines = text.lines().map(str::trim_start);
    match lines.find(|line| !line.is_empty() && !line.starts_with("//")) {
        Some(line) if line.starts_with(['{', '[']) => Format::VyreJson,
        Some(line) if line.starts_with('.') || line.starts_with("/*") => Format::Ptx,
        _ => Format::Kir,
    }
}

/// `None` for JSON that is no descriptor.
fn load(path: &Path) -> Result<Option<Input>, String> {
    let failure = |cause: String| format!("{}: {cause}", name(path));
    if is_compiled_to_ptx(path) {
        let how = match extension(path).as_str() {
            "py" => "a compiled Triton kernel has it in `asm[\"ptx\"]`",
            _ => "`nvcc -ptx -lineinfo` makes it",
        };
        return Err(failure(format!("Warpsight runs no compiler; give it the PTX instead: {how}")));
    }
    let bytes = if is_standard_input(path) {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    let bytes = bytes.map_err(|error| failure(error.to_string()))?;
    let encoding = Encoding::detect(&bytes);
    let (text, fault) = encoding.decode(&bytes);
    let format = format_by_name(path).unwrap_or_else(|| format_by_contents(&text));
    if format == Format::VyreJson && !vyre::is_descriptor(&text) {
        return Ok(None);
    }
    fault.map_or(
        Ok(Some(Input { file: path.to_owned(), path: name(path), encoding, text, format })),
        |cause| Err(failure(cause)),
    )
}
