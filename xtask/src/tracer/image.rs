//! What a process runs: its command line, the files that it has mapped and their symbols.

use crate::util::secrets;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Sym, VersionTable};
use object::{NativeEndian, Object, ObjectSegment, ReadCache};
use std::fs::{self, File};
use std::ops::Range;
use steadfast_sys::trace::Tracee;

#[derive(Clone)]
pub(super) struct Image {
    pub path: String,
    pub range: Range<u64>,
}

pub(super) type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

/// In the order of their addresses, which puts the program before its libraries.
pub(super) fn images(tracee: Tracee) -> Vec<Image> {
    let maps = fs::read(format!("/proc/{}/maps", tracee.0)).unwrap_or_default();
    let mut images: Vec<Image> = Vec::new();
    for line in String::from_utf8_lossy(&maps).lines() {
        let parsed = || {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            Some(Image { path: line[line.find('/')?..].into(), range })
        };
        match (parsed(), images.last_mut()) {
            (Some(next), Some(last)) if next.path == last.path => last.range.end = next.range.end,
            (next, _) => images.extend(next),
        }
    }
    images
}

impl Image {
    /// Calls `read` with the file, and with the address that the file gives its own first byte.
    pub(super) fn with_elf<T>(&self, read: impl FnOnce(&Elf, u64) -> Option<T>) -> Option<T> {
        let cache = ReadCache::new(File::open(&self.path).ok()?);
        let elf = Elf::parse(&cache).ok()?;
        read(&elf, elf.segments().next()?.address())
    }

    /// Where exported functions or variables are in the process.
    pub(super) fn symbols<const N: usize>(&self, names: [&str; N]) -> Option<[Range<u64>; N]> {
        // `Elf::parse` would read every symbol of the program. The loader's hash table needs few.
        let data = &ReadCache::new(File::open(&self.path).ok()?);
        let (header, endian) = (FileHeader64::<NativeEndian>::parse(data).ok()?, NativeEndian);
        let sections = header.sections(endian, data).ok()?;
        let (table, _) = sections.gnu_hash(endian, data).ok()??;
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM).ok()?;
        let segments = header.program_headers(endian, data).ok()?;
        let first = segments.iter().find(|segment| segment.p_type(endian) == elf::PT_LOAD)?;
        let find = |name: &[u8]| {
            let (hash, any_version) = (elf::gnu_hash(name), VersionTable::default());
            let (_, symbol) = table.find(endian, name, hash, None, &symbols, &any_version)?;
            let offset = symbol.st_value(endian).checked_sub(first.p_vaddr(endian))?;
            let start = self.range.start + offset;
            (!symbol.is_undefined(endian)).then(|| start..start + symbol.st_size(endian))
        };
        let found: Option<Vec<_>> = names.iter().map(|name| find(name.as_bytes())).collect();
        found?.try_into().ok()
    }
}

/// The C library of a process, as far as the environment goes.
pub(super) struct Libc {
    pub range: Range<u64>,
    pub getenv: Range<u64>,
    /// The address of the pointer `environ`.
    pub environ: u64,
}

impl Libc {
    /// `None` for a static program, which exports no symbols.
    pub(super) fn of(tracee: Tracee) -> Option<Libc> {
        let images = images(tracee);
        let is_libc = |path: &str| {
            ["/libc.so", "/libc-2.", "/ld-musl"].iter().any(|name| path.contains(name))
        };
        let libc = images.iter().find(|image| is_libc(&image.path))?;
        let [getenv, environ] = libc.symbols(["getenv", "__environ"])?;
        // The linker may have moved the pointer into the program's own data.
        let [environ] = images.first()?.symbols(["__environ"]).unwrap_or([environ]);
        Some(Libc { range: libc.range.clone(), getenv, environ: environ.start })
    }
}

/// The process's command line, with secrets masked.
pub(super) fn arguments(tracee: Tracee) -> Vec<String> {
    let arguments = steadfast_sys::proc::command_line(tracee.0);
    arguments.iter().map(|argument| secrets::mask_whole(&argument.to_string_lossy())).collect()
}
