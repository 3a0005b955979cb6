//! Where in its code a stopped task is.
//!
//! Only copying happens during the run. Unwinding would hold up every other task.

use crate::model::{Frame, Script, Stack};
use crate::tracer::image::{Elf, Image, arguments, images};
use crate::tracer::names::{self, Code};
use crate::util::secrets;
use framehop::{CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Module};
use framehop::{UnwindRegsNative, Unwinder, UnwinderNative};
use object::{Object, ObjectSection};
use std::io::Read;
use steadfast_sys::trace::{Registers, Tracee};

/// Debug builds have large frames, but the user's code is seldom further down than this.
const STACK_WORDS: usize = 16 * 1024;
const FRAMES: usize = 64;
const SCRIPT_BYTES: u64 = 256 * 1024;

pub(in crate::tracer) struct Snapshot {
    registers: Registers,
    stack: Vec<u64>,
    images: Vec<Image>,
    pub script: Option<Script>,
}

impl Snapshot {
    pub(in crate::tracer) fn of(tracee: Tracee) -> Option<Snapshot> {
        let (registers, images) = (tracee.registers()?, images(tracee));
        let script = script(tracee, images.first()?);
        Some(Snapshot {
            registers,
            stack: tracee.read_words(registers.sp(), STACK_WORDS),
            images,
            script,
        })
    }

    /// Unwinds `places`, which are a task's own snapshot and then any of the tasks that started it.
    /// This is slow, and belongs after the run.
    pub(in crate::tracer) fn stack<'a>(places: impl IntoIterator<Item = &'a Snapshot>) -> Stack {
        let places: Vec<&Snapshot> = places.into_iter().collect();
        let telling = places.iter().find(|place| place.script.is_some() || !place.is_installed());
        let script = telling.and_then(|place| place.script.clone());
        let with_source = places.iter().filter(|place| script.is_none() && !place.is_installed());
        Stack { frames: with_source.flat_map(|place| place.frames()).collect(), script }
    }

    /// Whether the program is one of the system's, with no source to show.
    pub(super) fn is_installed(&self) -> bool {
        self.images.first().is_some_and(|image| names::is_system_file(&image.path))
    }

    pub(super) fn frames(&self) -> Vec<Frame> {
        let mut unwinder = UnwinderNative::<Vec<u8>, MayAllocateDuringUnwind>::new();
        let mut known = Vec::new();
        for image in &self.images {
            image.with_elf(|elf, base| {
                let (name, range) = (image.path.clone(), image.range.clone());
                unwinder.add_module(Module::new(
                    name,
                    range,
                    image.range.start,
                    sections(elf, base),
                ));
                known.push((image, base));
                Some(())
            });
        }
        let mut read = |address: u64| {
            let word = address.checked_sub(self.registers.sp()).ok_or(())? / 8;
            self.stack.get(word as usize).copied().ok_or(())
        };
        let [first, sp, fp] = self.registers.unwind;
        let (registers, mut cache) = (UnwindRegsNative::new(first, sp, fp), CacheNative::new());
        let mut walk = unwinder.iter_frames(self.registers.pc, registers, &mut cache, &mut read);
        let addresses = std::iter::from_fn(|| Some(walk.next().ok()??.address_for_lookup()));
        let frame = |address| {
            let (image, base) = known.iter().find(|(image, _)| image.range.contains(&address))?;
            Some(Frame { file: image.path.clone(), address: address - image.range.start + base })
        };
        addresses.take(FRAMES).filter_map(frame).collect()
    }
}

fn sections(elf: &Elf, base_svma: u64) -> ExplicitModuleSectionInfo<Vec<u8>> {
    let range = |name| elf.section_by_name(name).map(|s| s.address()..s.address() + s.size());
    let data = |name| Some(elf.section_by_name(name)?.data().ok()?.to_vec());
    ExplicitModuleSectionInfo {
        base_svma,
        text_svma: range(".text"),
        got_svma: range(".got"),
        eh_frame_svma: range(".eh_frame"),
        eh_frame: data(".eh_frame"),
        eh_frame_hdr_svma: range(".eh_frame_hdr"),
        eh_frame_hdr: data(".eh_frame_hdr"),
        ..ExplicitModuleSectionInfo::default()
    }
}

fn script(tracee: Tracee, program: &Image) -> Option<Script> {
    let arguments = arguments(tracee);
    let (name, text) = match names::code(&arguments)? {
        Code::Inline { flag, text } => {
            (format!("{} {flag}", names::short(&arguments)), text.into())
        }
        Code::File(name) => {
            let real_name = secrets::restore(name).ok()?;
            let path = std::path::Path::new(&format!("/proc/{}/cwd", tracee.0)).join(real_name);
            let mut bytes = Vec::new();
            // Reading a pipe would take the script away from the shell.
            if path.is_file() && !name.starts_with("/dev/") {
                std::fs::File::open(path).ok()?.take(SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
            }
            (name.into(), secrets::mask(&String::from_utf8_lossy(&bytes)))
        }
    };
    // bash exports this for its loadable builtins.
    let is_bash = names::base_name(&program.path) == "bash";
    let line = is_bash.then(|| program.symbols(["line_number"])).flatten();
    let line =
        line.and_then(|[at]| Some(u32::from_ne_bytes(*tracee.read(at.start, 4).first_chunk()?)));
    let only_line = (text.lines().count() == 1).then_some(1);
    Some(Script { name, text, line: line.filter(|&line| line > 0).or(only_line) })
}
