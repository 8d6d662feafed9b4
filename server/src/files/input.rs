//! Finds and reads the files that hold kernels.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use warpsight_analysis::Format;
use warpsight_syntax::vyre;

use super::binary;
use super::encoding::Encoding;
use super::kinds::{self, Kind, extension};

const MAX_FILE_BYTES: u64 = 256 << 20;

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

/// What a path holds.
pub(crate) enum Found {
    Kernels(Input),
    /// It has to be compiled, by nvcc or by Triton.
    Source {
        file: PathBuf,
        kind: Kind,
        is_named: bool,
    },
    Binary {
        file: PathBuf,
        bytes: Vec<u8>,
    },
}

/// What `paths` name, in order, or why one cannot be read. A directory's hidden and ignored files
/// are left out, and so is its JSON that is no descriptor.
pub(crate) fn gather(paths: &[PathBuf]) -> Vec<Result<Found, String>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() && !is_standard_input(path) {
            files.extend(walk(path).map(|found| (found, false)));
        } else {
            files.push((Ok(path.clone()), true));
        }
    }
    let inputs = files.into_par_iter().filter_map(|(file, is_named)| match file {
        Ok(file) if is_named => Some(find(&file)),
        Ok(file) => load(&file, false).transpose(),
        Err(error) => Some(Err(error)),
    });
    inputs.collect()
}

/// Of a file that was named, and so must have kernels.
pub(crate) fn find(path: &Path) -> Result<Found, String> {
    load(path, true)?.ok_or_else(|| format!("{}: {NOT_A_DESCRIPTOR}", name(path)))
}

/// Reads a file that must hold its kernels as text.
pub(crate) fn read(path: &Path) -> Result<Input, String> {
    match find(path)? {
        Found::Kernels(input) => Ok(input),
        _ => Err(format!("{}: it is no `.kir`, PTX or vyre descriptor", name(path))),
    }
}

impl Input {
    /// PTX that is in no file of its own.
    pub(crate) fn of_ptx(file: &Path, path: String, text: String) -> Self {
        Self { file: file.to_owned(), path, encoding: Encoding::Utf8, text, format: Format::Ptx }
    }
}

fn walk(directory: &Path) -> impl Iterator<Item = Result<PathBuf, String>> + use<> {
    let paths = entries(directory)
        .map(|it| it.map(ignore::DirEntry::into_path).map_err(|it| it.to_string()));
    // A pipe would be waited on for ever. A broken link is kept, for its error.
    let is_wanted = |path: &PathBuf| {
        (format_by_name(path).is_some() || Kind::of(path) == Some(Kind::Cuda))
            && (path.is_file() || !path.exists())
    };
    paths.filter(move |path| path.as_ref().map_or(true, is_wanted))
}

/// The `.kir` files in a directory that are neither hidden nor ignored.
pub(crate) fn sources(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = entries(directory).flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| format_by_name(path) == Some(Format::Kir) && path.is_file())
}

/// Likewise its CUDA files and headers.
pub(crate) fn cuda_sources(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = entries(directory).flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| matches!(Kind::of(path), Some(Kind::Cuda | Kind::Header)) && path.is_file())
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

fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::other(format!("it is over the limit of {} MiB for a file", MAX_FILE_BYTES >> 20))
    };
    let (mut reader, length): (Box<dyn Read>, u64) = if is_standard_input(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path)?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    if length > MAX_FILE_BYTES {
        // A library holds much else, and is only searched.
        let mut start = [0; 8];
        reader.read_exact(&mut start)?;
        return if binary::is_binary(&start) { std::fs::read(path) } else { Err(too_large()) };
    }
    // A pipe does not know its length.
    let mut bytes = Vec::with_capacity(length as usize);
    let read = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if read as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// `None` for JSON that is no descriptor.
fn load(path: &Path, is_named: bool) -> Result<Option<Found>, String> {
    let failure = |cause: String| format!("{}: {cause}", name(path));
    if let Some(kind) = Kind::of(path) {
        path.metadata().map_err(|error| failure(error.to_string()))?;
        return match kind {
            Kind::Unsupported(language) => Err(failure(kinds::unsupported(language))),
            _ => Ok(Some(Found::Source { file: path.to_owned(), kind, is_named })),
        };
    }
    let bytes = contents(path).map_err(|error| failure(error.to_string()))?;
    if binary::is_binary(&bytes) {
        return Ok(Some(Found::Binary { file: path.to_owned(), bytes }));
    }
    let encoding = Encoding::detect(&bytes);
    let (text, fault) = encoding.decode(&bytes);
    let format = format_by_name(path).unwrap_or_else(|| format_by_contents(&text));
    if format == Format::VyreJson && !vyre::is_descriptor(&text) {
        return Ok(None);
    }
    if format_by_name(path).is_none() && format == Format::Kir && text.contains("__global__ ") {
        return Err(failure(
            "it seems to be CUDA, which is compiled from a file whose name ends in `.cu`".into(),
        ));
    }
    fault.map_or(
        Ok(Some(Found::Kernels(Input {
            file: path.to_owned(),
            path: name(path),
            encoding,
            text,
            format,
        }))),
        |cause| Err(failure(cause)),
    )
}
