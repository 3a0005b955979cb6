//! The files that a process has mapped, and what their symbols hold.

use object::{Object, ObjectSegment, ObjectSymbol, ReadCache};
use std::collections::BTreeMap;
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

    /// Where an exported variable is in the process.
    pub(super) fn variable(&self, name: &str) -> Option<u64> {
        self.with_elf(|elf, base| {
            // Reading a symbol's name costs a system call, and variables are few.
            let mut variables = elf.dynamic_symbols().filter(|symbol| {
                symbol.kind() == object::SymbolKind::Data
                    && symbol.is_definition()
                    && symbol.size() <= 8
            });
            let symbol = variables.find(|symbol| symbol.name() == Ok(name))?;
            Some(symbol.address().checked_sub(base)? + self.range.start)
        })
    }
}

/// Notices changes to a process's environment, which take no system call.
pub(super) struct Environment {
    variable: u64,
    pointers: Vec<u64>,
    /// `setenv` makes a new string, so a pointer stands for a value and no value is kept.
    by_name: BTreeMap<String, u64>,
}

impl Environment {
    /// More variables than machines have. Any further ones go unwatched.
    const MOST: usize = 1024;

    pub(super) fn of(tracee: Tracee) -> Option<Environment> {
        let variable = images(tracee).iter().find_map(|image| image.variable("__environ"))?;
        let mut environment =
            Environment { variable, pointers: Vec::new(), by_name: BTreeMap::new() };
        environment.changed(tracee);
        Some(environment)
    }

    /// The names that were set or removed since the last look.
    pub(super) fn changed(&mut self, tracee: Tracee) -> Vec<String> {
        let Some(&array) = tracee.read_words(self.variable, 1).first() else { return Vec::new() };
        let room = if self.pointers.is_empty() { Self::MOST } else { self.pointers.len() + 16 };
        let mut pointers = tracee.read_words(array, room.min(Self::MOST));
        pointers.truncate(pointers.iter().take_while(|&&pointer| pointer != 0).count());
        if pointers == self.pointers {
            return Vec::new();
        }
        let named =
            |&pointer| Some((tracee.read_string(pointer)?.split_once('=')?.0.into(), pointer));
        let now: BTreeMap<String, u64> = pointers.iter().filter_map(named).collect();
        let removed = self.by_name.keys().filter(|name| !now.contains_key(*name));
        let set = now.keys().filter(|name| self.by_name.get(*name) != now.get(*name));
        let changed = set.chain(removed).cloned().collect();
        (self.pointers, self.by_name) = (pointers, now);
        changed
    }
}
