//! Recordings written by hand, for testing what is concluded from them with no processes.

use super::{Act, Hold, Object, ObjectKind, Recording, Step, Task};
use crate::model::{Actor, Call, Code, Location, Side};

impl Recording {
    /// Each line is a step, `TASK ACT [TARGET] [OPTION]…`, and line N begins at N milliseconds.
    ///
    /// - `TASK` is `test`, the thread of the test with that name, or a name that an earlier
    ///   `spawn` has given. A name that starts with `thread` is a thread, any other a program.
    /// - `TARGET` is a path, `pipe`, `port` or `wall` (the clock), a signal, or the task to spawn.
    /// - An access to memory is `ACCESS@POINT`, and its target is the object that it shares.
    /// - `=N` is the result, `timer=N` the timeout in milliseconds, and `until=N` the line at
    ///   which it returns. `held=N` pauses the task after the step until line N. `by=NAME` is
    ///   the system call.
    pub(crate) fn made_up(script: &str) -> Recording {
        let main = Task { program: "tests".into(), ..Task::default() };
        let actor = Actor { origin: 1, ..Actor::default() };
        let test = Task { actor, parent: Some(0), name: Some("test".into()), ..main.clone() };
        let mut recording = Recording { tasks: vec![main, test], pid: 99, ..Recording::default() };
        let mut names = vec!["main", "test"];
        let lines = script.lines().map(str::trim).filter(|line| !line.is_empty());
        for (index, line) in lines.enumerate() {
            let mut words = line.split_whitespace();
            let (who, act) = (words.next().unwrap(), words.next().unwrap());
            let task = names.iter().position(|name| *name == who).expect(line);
            let (act, code) = act_of(act, index as u32 + 1).expect(line);
            let operand = words.clone().find(|word| !word.contains('=')).unwrap_or_default();
            let option =
                |name| words.clone().find_map(|word| word.strip_prefix(name)?.parse::<i64>().ok());
            let micros = |name| option(name).map(|millis| millis as u64 * 1000);
            if act == Act::Spawn {
                recording.add_task(task, operand);
                names.push(operand);
            }
            let (target, object) = target(act, operand);
            let target = code.as_ref().map_or(target, |code| &code.callee);
            let actor = recording.tasks[task].actor.clone();
            let is_alike = |step: &&Step| {
                (step.task, step.act(), step.call.target.as_str()) == (task, act, target)
            };
            let occurrence = 1 + recording.steps.iter().filter(is_alike).count() as u32;
            let began = 1000 * (index as u64 + 1);
            let ended = micros("until=").unwrap_or(began + 100);
            recording.holds.extend(micros("held=").map(|until| Hold {
                pause: 0,
                step: index,
                side: Side::After,
                began: ended,
                ended: until,
                frames: Vec::new(),
                script: None,
            }));
            recording.steps.push(Step {
                task,
                call: Call { actor, act, target: target.into(), occurrence },
                syscall: words.clone().find_map(|it| it.strip_prefix("by=")).unwrap_or("").into(),
                object,
                relative: false,
                began,
                ended: (act != Act::Exit).then(|| (ended, option("=").unwrap_or(0))),
                timer: micros("timer="),
                code,
                polls: 0,
            });
        }
        recording
    }

    fn add_task(&mut self, parent: usize, name: &str) {
        let mut task = Task { parent: Some(parent), name: None, ..self.tasks[parent].clone() };
        if name.starts_with("thread") {
            task.actor.branch = format!("thread {}", self.tasks.len() - 1);
        } else {
            (task.process, task.program, task.actor.program) =
                (self.tasks.len(), name.into(), name.into());
        }
        self.tasks.push(task);
    }
}

fn act_of(word: &str, line: u32) -> serde_json::Result<(Act, Option<Code>)> {
    let Some((access, point)) = word.split_once('@') else {
        return Ok((serde_json::from_value(word.into())?, None));
    };
    let location = Location { file: "it.rs".into(), line };
    let code = Code { function: "work".into(), callee: point.into(), location, is_own: true };
    Ok((Act::Memory(serde_json::from_value(access.into())?), Some(code)))
}

/// As the tracer names them.
fn target(act: Act, word: &str) -> (&str, Option<Object>) {
    let object = |kind| Some(Object { kind, id: word.into() });
    match word {
        "" if act != Act::Spawn => (word, None),
        _ if matches!(act, Act::Memory(_)) && word.starts_with(char::is_uppercase) => {
            (word, object(ObjectKind::Static))
        }
        _ if matches!(act, Act::Memory(_)) => (word, object(ObjectKind::Memory)),
        _ if act == Act::Spawn && word.starts_with("thread") => ("<thread>", None),
        _ if act == Act::Spawn => ("<process>", None),
        "pipe" => ("<pipe>", object(ObjectKind::Pipe)),
        "port" => ("<port>", object(ObjectKind::Port)),
        "wall" => ("<wall clock>", None),
        _ if word.starts_with("SIG") => (word, object(ObjectKind::Signal)),
        _ => {
            word.rsplit_once('/').map_or((word, None), |(_, name)| (name, object(ObjectKind::File)))
        }
    }
}
