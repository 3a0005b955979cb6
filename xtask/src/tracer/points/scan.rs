//! Searches a program's machine code for calls of primitives, and names each by its source.

use super::primitives::{self, Receiver};
use super::x86_64::{self, Body, Instruction};
use super::{Point, Points, Static, names};
use crate::model::{Access, Code, Location, Survey};
use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::path::Path;

const NO_LINES: &str = "the test program has no symbols or no line tables; in the profile that \
    builds it, set debug = \"line-tables-only\" and strip = false";

const OPTIMISED: &str = "the test program is optimised, which inlines most atomics and locks and \
    leaves no call to stop at; hunt with a profile that has opt-level = 0";

/// Every body of an `async` block or function calls this, for a poll after its end.
const ASYNC_MARK: &str = "core::panicking::panic_const::panic_const_async_fn_resumed";

/// `main` returns through this function, which does nothing, so the least optimisation removes it.
const UNOPTIMISED_MARKS: [&str; 2] = ["()::report", "std::process::ExitCode::report"];

struct Function {
    size: u64,
    name: String,
    /// It is written in the standard library, though it may have been compiled with the project.
    is_std: bool,
}

/// A place where a breakpoint can go, before those of one source position are joined.
struct Found<'a> {
    function: &'a str,
    callee: String,
    position: (u32, u32),
    file: &'a str,
    kind: (Access, Receiver),
    instruction: Instruction,
}

struct Program<'a> {
    text: (u64, &'a [u8]),
    pointers: HashMap<u64, u64>,
    functions: &'a BTreeMap<u64, Function>,
    lines: &'a addr2line::Loader,
    root: &'a Path,
}

pub(super) fn scan(path: &Path, root: &Path) -> Result<Points> {
    let cache = ReadCache::new(File::open(path).context("the test program cannot be read")?);
    let elf = object::File::parse(&cache).context("the test program is no ELF file")?;
    ensure!(
        elf.architecture() == x86_64::MACHINE && cfg!(target_arch = "x86_64"),
        "threads can be held in memory on x86-64 only"
    );
    let text = elf.section_by_name(".text").context(NO_LINES)?;
    let (functions, statics) = symbols(&elf);
    let lines = addr2line::Loader::new(path).map_err(|error| anyhow!("{NO_LINES} ({error})"))?;
    let program = Program {
        text: (text.address(), text.data()?),
        pointers: pointers(&elf),
        functions: &functions,
        lines: &lines,
        root,
    };
    let (found, own_crates) = program.search();
    ensure!(!own_crates.is_empty(), NO_LINES);

    let points = join(found, root);
    let is_own = |it: &Static| own_crates.contains(names::crate_of(&it.name));
    let is_unoptimised = functions.values().any(|it| UNOPTIMISED_MARKS.contains(&&*it.name));
    let survey = Survey {
        points: points.len(),
        has_shared_state: statics.iter().any(is_own)
            || points.values().any(|point| point.access == Access::SetVariable),
        hidden: (!is_unoptimised).then(|| OPTIMISED.to_owned()),
    };
    let size = std::fs::metadata(path)?.len();
    Ok(Points { size, entry: elf.entry(), points, statics, survey })
}

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

/// The program's Rust functions by their addresses, and its Rust statics that can change.
fn symbols(elf: &Elf) -> (BTreeMap<u64, Function>, Vec<Static>) {
    let writable = [".data", ".bss"].map(|name| Some(elf.section_by_name(name)?.index()));
    // One read for all the names, where the symbols would make one each.
    let names = elf.section_by_name(".strtab").and_then(|it| it.data().ok()).unwrap_or_default();
    let (mut functions, mut statics) = (BTreeMap::new(), Vec::new());
    let object::File::Elf64(raw) = elf else { return (functions, statics) };
    for symbol in raw.symbols().filter(|symbol| symbol.size() > 0) {
        let name = names.get(symbol.elf_symbol().st_name.get(raw.endian()) as usize..);
        let name =
            name.and_then(|name| std::ffi::CStr::from_bytes_until_nul(name).ok()?.to_str().ok());
        let name = name.and_then(|name| addr2line::demangle(name, addr2line::gimli::DW_LANG_Rust));
        let (Some(name), address, size) = (name, symbol.address(), symbol.size()) else { continue };
        if symbol.kind() == SymbolKind::Text {
            let is_std = matches!(names::crate_of(&name), "alloc" | "core" | "std");
            functions.insert(address, Function { size, name: names::plain(&name), is_std });
        } else if writable.contains(&symbol.section_index()) {
            let range: Range<u64> = address..address + size;
            statics.push(Static { range, name: names::plain(&name) });
        }
    }
    statics.sort_by_key(|it| it.range.start);
    (functions, statics)
}

/// What the global offset table holds, as addresses in the file.
fn pointers(elf: &Elf) -> HashMap<u64, u64> {
    let Some(table) = elf.section_by_name(".got") else { return HashMap::new() };
    let range = table.address()..table.address() + table.size();
    // The linker fills the table in for a program with fixed addresses, and else the loader does.
    let words = table.data().unwrap_or_default().as_chunks().0.iter();
    let linked = range.clone().step_by(8).zip(words.map(|word| u64::from_le_bytes(*word)));
    let loaded = elf.dynamic_relocations().into_iter().flatten();
    let loaded = loaded.filter(|(at, _)| range.contains(at));
    linked.chain(loaded.map(|(at, it)| (at, it.addend() as u64))).collect()
}

impl<'a> Program<'a> {
    fn body(&self, address: u64) -> Body {
        let code = || {
            let start = address.checked_sub(self.text.0)? as usize;
            self.text.1.get(start..start + self.functions.get(&address)?.size as usize)
        };
        x86_64::read(code().unwrap_or_default(), address, &self.pointers)
    }

    fn name(&self, address: u64) -> Option<&'a str> {
        Some(&self.functions.get(&address)?.name)
    }

    fn is_async(&self, body: &Body) -> bool {
        body.calls.iter().any(|&(_, callee)| self.name(callee) == Some(ASYNC_MARK))
    }

    /// The primitive that a call of the function at `address` stands for.
    fn primitive(&self, address: u64) -> Option<(&'a str, (Access, Receiver))> {
        let name = self.name(address)?;
        if name == "core::mem::drop" {
            return self.primitive(self.body(address).calls.first()?.1);
        }
        // An async primitive does its work when its body is polled, and nothing when it is called.
        let Some(name) = names::enclosing(name) else {
            return Some((name, primitives::classify(name)?));
        };
        Some(match primitives::classify(name)? {
            (Access::Lock, _) => (name, (Access::Lock, Receiver::AsyncLock)),
            kind => (name, kind),
        })
    }

    fn position(&self, address: u64) -> Option<(&'a str, (u32, u32))> {
        let at = self.lines.find_location(address).ok()??;
        Some((at.file?, (at.line?, at.column.unwrap_or(0))))
    }

    /// Every place for a breakpoint, and the names of the project's crates.
    fn search(&self) -> (Vec<Found<'a>>, HashSet<&'a str>) {
        let (mut found, mut own_crates) = (Vec::new(), HashSet::new());
        let (mut primitives, mut tasks, mut awaited) = (HashMap::new(), Vec::new(), HashSet::new());
        // A crate is the project's or not as a whole, so most need only one look at the lines.
        let mut trusted = HashSet::new();
        for (&address, function) in self.functions.iter().filter(|(_, it)| !it.is_std) {
            let home = names::crate_of(&function.name);
            let Some(entry) = (!trusted.contains(home)).then(|| self.position(address)).flatten()
            else {
                continue;
            };
            let is_own = match Origin::of(entry.0, self.root) {
                Origin::Project(_) => true,
                Origin::Dependency(_) if !primitives::is_trusted(home) => false,
                Origin::Dependency(path) => {
                    let is_home = path.replace('-', "_").starts_with(home);
                    trusted.extend(is_home.then_some(home));
                    continue;
                }
                Origin::Std => continue,
            };
            own_crates.extend(is_own.then_some(home));
            let body = self.body(address);
            let at = |instruction: Instruction, callee: &str, kind| {
                let position = self.position(instruction.address);
                let is_written = |(file, _): &(&str, _)| Origin::of(file, self.root) != Origin::Std;
                let (file, position) = position.filter(is_written).unwrap_or(entry);
                let (function, callee) = (&*function.name, callee.to_owned());
                Found { function, callee, position, file, kind, instruction }
            };
            let polls = |name| {
                let bodies = body.calls.iter().filter_map(|it| names::enclosing(self.name(it.1)?));
                bodies.into_iter().any(|polled| polled == name)
            };
            let is_async = is_own && self.is_async(&body);
            for &(instruction, callee) in &body.calls {
                let primitive = *primitives.entry(callee).or_insert_with(|| self.primitive(callee));
                match primitive {
                    Some((name, _)) if self.name(callee) == Some(name) && polls(name) => {}
                    Some((name, kind)) => found.push(at(instruction, &callee_name(name), kind)),
                    None => awaited.extend(is_async.then_some(callee)),
                }
            }
            if let Some(instruction) = body.entry.filter(|_| is_async) {
                tasks.push((address, at(instruction, "poll", (Access::Poll, Receiver::Unknown))));
            }
        }
        // Async code that the project awaits is polled by the project, and not by an executor.
        tasks.retain(|(address, _)| !awaited.contains(address));
        found.extend(tasks.into_iter().map(|(_, task)| task));
        (found, own_crates)
    }
}

/// `Sender::send`, or `thread::spawn` for a free function.
fn callee_name(plain: &str) -> String {
    let short = names::short(plain);
    match plain.split("::").collect::<Vec<_>>()[..] {
        ["std", module, ..] | [module, ..] if !short.contains("::") => format!("{module}::{short}"),
        _ => short,
    }
}

/// Whose source file it is, with a path that is the same on every machine.
#[derive(PartialEq)]
enum Origin<'a> {
    Project(&'a str),
    Dependency(&'a str),
    Std,
}

impl Origin<'_> {
    fn of<'a>(file: &'a str, root: &Path) -> Origin<'a> {
        let inside = Path::new(file).strip_prefix(root).ok().and_then(Path::to_str);
        let file = inside.unwrap_or(file);
        let after = |folder| Some(file.split_once(folder)?.1);
        let fetched = after("registry/src/").and_then(|rest| Some(rest.split_once('/')?.1));
        match fetched.or_else(|| after("git/checkouts/")).or_else(|| file.strip_prefix("vendor/")) {
            Some(path) => Origin::Dependency(path),
            None if file.starts_with("/rust") || file.contains("/rustlib/src/") => Origin::Std,
            None => Origin::Project(file),
        }
    }
}

/// Makes one point of all the instructions for one position in the source, and names it by its
/// function, its callee and its number among that function's calls of that callee.
fn join(mut found: Vec<Found>, root: &Path) -> BTreeMap<String, Point> {
    found.sort_by(|a, b| {
        (a.function, &a.callee, a.file, a.position)
            .cmp(&(b.function, &b.callee, b.file, b.position))
    });
    let mut points = BTreeMap::new();
    for alike in found.chunk_by(|a, b| (a.function, &a.callee) == (b.function, &b.callee)) {
        let positions = alike.chunk_by(|a, b| (a.file, a.position) == (b.file, b.position));
        for (number, same) in (1..).zip(positions) {
            let Found { function, callee, position, file, kind: (access, receiver), .. } = &same[0];
            let (file, is_own) = match Origin::of(file, root) {
                Origin::Project(file) => (file, true),
                Origin::Dependency(file) => (file, false),
                Origin::Std => continue,
            };
            let code = Code {
                function: names::short(function),
                callee: callee.clone(),
                location: Location { file: file.to_owned(), line: position.0 },
                is_own,
            };
            let instructions = same.iter().map(|it| it.instruction).collect();
            let point = Point { access: *access, receiver: *receiver, code, instructions };
            points.insert(format!("{function} > {callee} {number}"), point);
        }
    }
    points
}
