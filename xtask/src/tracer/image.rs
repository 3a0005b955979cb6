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

    /// Where an exported function or variable is in the process.
    pub(super) fn symbol(&self, name: &str) -> Option<Range<u64>> {
        // `Elf::parse` would read every symbol of the program. The loader's hash table needs few.
        let data = &ReadCache::new(File::open(&self.path).ok()?);
        let header = FileHeader64::<NativeEndian>::parse(data).ok()?;
        let (endian, name) = (NativeEndian, name.as_bytes());
        let sections = header.sections(endian, data).ok()?;
        let (table, _) = sections.gnu_hash(endian, data).ok()??;
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM).ok()?;
        let any_version = VersionTable::default();
        let (_, symbol) =
            table.find(endian, name, elf::gnu_hash(name), None, &symbols, &any_version)?;
        let segments = header.program_headers(endian, data).ok()?;
        let first = segments.iter().find(|segment| segment.p_type(endian) == elf::PT_LOAD)?;
        let offset = symbol.st_value(endian).checked_sub(first.p_vaddr(endian))?;
        let start = self.range.start + offset;
        (!symbol.is_undefined(endian)).then(|| start..start + symbol.st_size(endian))
    }
}

/// The process's command line, with secrets masked.
pub(super) fn arguments(tracee: Tracee) -> Vec<String> {
    let arguments = steadfast_sys::proc::command_line(tracee.0);
    arguments.iter().map(|argument| secrets::mask_whole(&argument.to_string_lossy())).collect()
}
