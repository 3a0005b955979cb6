//! The line of the user's code at which a task was held, or made a system call.

use crate::hunt::Knowledge;
use crate::model::{Code, Excerpt, Frame, Hold, Script, Source, Stack, Step};
use std::collections::HashMap;
use std::path::Path;

/// Keeps debug information between findings, since reading it is the slow part.
#[derive(Default)]
pub(super) struct SourceLines {
    loaders: HashMap<String, Option<addr2line::Loader>>,
}

impl SourceLines {
    /// `root` is the project's directory: code outside it belongs to libraries.
    pub(super) fn of(&mut self, hold: &Hold, step: &Step, root: &Path) -> Option<Excerpt> {
        if let Some(Code { location, is_own: true, .. }) = &step.code {
            let text = std::fs::read_to_string(root.join(&location.file)).unwrap_or_default();
            return Some(Excerpt::of(location.file.clone(), Some(location.line), &text));
        }
        self.innermost(&hold.frames, hold.script.as_ref(), root)
    }

    /// The innermost line of `stack` that belongs to the hunted project.
    pub(super) fn of_stack(&mut self, known: &Knowledge, stack: &Stack) -> Option<Excerpt> {
        let (Source::Cargo { workspace: root, .. } | Source::Command { directory: root, .. }) =
            &known.head.source;
        self.innermost(&stack.frames, stack.script.as_ref(), root)
    }

    fn innermost(
        &mut self,
        frames: &[Frame],
        script: Option<&Script>,
        root: &Path,
    ) -> Option<Excerpt> {
        let short = |path: &str| {
            Path::new(path).strip_prefix(root).map_or(path.into(), |p| p.display().to_string())
        };
        if let Some(script) = script {
            return Some(Excerpt::of(short(&script.name), script.line, &script.text));
        }
        let (file, line) = frames.iter().find_map(|frame| self.own_line(frame, root))?;
        let text = std::fs::read_to_string(root.join(&file)).unwrap_or_default();
        Some(Excerpt::of(short(&file), Some(line), &text))
    }

    fn own_line(&mut self, frame: &Frame, root: &Path) -> Option<(String, u32)> {
        if crate::tracer::names::is_system_file(&frame.file) {
            return None;
        }
        let load = || addr2line::Loader::new(&frame.file).ok();
        let loader = self.loaders.entry(frame.file.clone()).or_insert_with(load).as_ref()?;
        let mut inlined = loader.find_frames(frame.address).ok()?;
        while let Some(frame) = inlined.next().ok()? {
            let Some((file, line)) = frame.location.and_then(|at| at.file.zip(at.line)) else {
                continue;
            };
            let path = root.join(file);
            if path.starts_with(root) && !file.contains("/registry/src/") && path.is_file() {
                return Some((file.into(), line));
            }
        }
        None
    }
}
