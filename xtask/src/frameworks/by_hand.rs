//! A shell line that applies conditions without flake-hunt.

use crate::conditions::{Effect, Stdin, Tmpdir};
use crate::frameworks::Target;
use crate::model::Source;
use crate::util::shell::{word, words};
use steadfast_sys::signal;

/// The line that runs `target` with `arguments` under `effects`, if a shell can do all of them.
pub(crate) fn by_hand<'a>(
    source: &Source,
    target: &Target,
    arguments: &[String],
    effects: impl Iterator<Item = &'a Effect>,
) -> Option<String> {
    let mut line = Line::default();
    for effect in effects {
        line.add(effect)?;
    }
    if arguments.iter().any(|argument| argument == "--shuffle-seed") {
        line.wrapper.extend(["env".to_owned(), "RUSTC_BOOTSTRAP=1".to_owned()]);
    }
    let (directory, command) = match source {
        Source::Command { directory, command } => {
            (directory, words(line.wrapper.iter().chain(command)))
        }
        Source::Cargo { workspace, build_flags } => {
            let mut cargo = vec!["cargo".to_owned(), "test".to_owned()];
            cargo.extend(build_flags.iter().cloned());
            cargo.push(target.kind.flag(&target.name));
            // Cargo itself cannot run with SIGCHLD ignored, so only the test binary is wrapped.
            if !line.wrapper.is_empty() {
                let runner = format!(r#"target."cfg(all())".runner={:?}"#, line.wrapper);
                cargo.extend(["--config".to_owned(), runner]);
            }
            cargo.push("--".to_owned());
            (workspace, words(cargo.iter().chain(arguments)))
        }
    };
    let mut steps = vec![format!("cd {}", word(directory.to_str()?))];
    steps.extend(line.steps);
    steps.push(format!("{}{command}{}", line.before, line.after));
    Some(format!("({})", steps.join(" && ")))
}

#[derive(Default)]
struct Line {
    steps: Vec<String>,
    before: &'static str,
    wrapper: Vec<String>,
    after: &'static str,
    has_home: bool,
}

impl Line {
    fn add(&mut self, effect: &Effect) -> Option<()> {
        let short = |number: i32| Some(signal::name(number)?.trim_start_matches("SIG"));
        match *effect {
            Effect::NeedsZone(_) | Effect::NeedsLocale(_) => {}
            Effect::Set(name, value) => self.steps.push(format!("export {name}={}", word(value))),
            Effect::Unset(name) => self.steps.push(format!("unset {name}")),
            Effect::Umask(mask) => self.steps.push(format!("umask {mask:03o}")),
            Effect::OpenFiles(most) => self.limit(format!("--nofile={most}:")),
            Effect::StackKib(most) => self.limit(format!("--stack={}:", most * 1024)),
            Effect::Ignore(number) => self.env(format!("--ignore-signal={}", short(number)?)),
            Effect::Block(numbers) => {
                let names: Option<Vec<_>> = numbers.iter().map(|&number| short(number)).collect();
                self.env(format!("--block-signal={}", names?.join(",")));
            }
            Effect::OneCpu => self.wrapper.extend(["taskset", "-c", "0"].map(String::from)),
            Effect::LowFds => {
                self.after = " 3</dev/null 4<&3 5<&3 6<&3 7<&3 8<&3 9<&3";
            }
            Effect::Stdin(Stdin::EmptyPipe) => self.before = "true | ",
            Effect::Tmpdir(Tmpdir::Symlink) => self.tmpdir("ln -s . \"$t/link\"", "link"),
            Effect::Tmpdir(Tmpdir::TrailingSlash) => self.tmpdir("true", ""),
            Effect::Tmpdir(Tmpdir::InRepository) => self.tmpdir("git init -q \"$t\"", "."),
            Effect::Tmpdir(Tmpdir::Long) => {
                self.tmpdir("n=$(printf %0130d 0) && mkdir \"$t/$n\"", "$n");
            }
            Effect::Tmpdir(Tmpdir::NonAscii) => self.tmpdir("mkdir \"$t/größe\"", "größe"),
            Effect::EmptyHome | Effect::NoUserGitConfig => self.home(),
            Effect::GitConfig(key, value) => {
                self.home();
                self.steps.push(format!("git config -f \"$HOME/.gitconfig\" {key} {value}"));
            }
            // The rest need something that the hunt holds, or the hunt's care to be harmless.
            _ => return None,
        }
        Some(())
    }

    fn env(&mut self, option: String) {
        self.wrapper.extend(["env".to_owned(), option]);
    }

    fn limit(&mut self, option: String) {
        self.wrapper.extend(["prlimit".to_owned(), option]);
    }

    fn tmpdir(&mut self, prepare: &str, name: &str) {
        self.steps.push(format!("t=$(mktemp -d) && {prepare} && export TMPDIR=\"$t/{name}\""));
    }

    fn home(&mut self) {
        if !std::mem::replace(&mut self.has_home, true) {
            self.steps.push(
                "h=$(mktemp -d) && export CARGO_HOME=\"${CARGO_HOME:-$HOME/.cargo}\" \
                 RUSTUP_HOME=\"${RUSTUP_HOME:-$HOME/.rustup}\" HOME=\"$h\""
                    .to_owned(),
            );
        }
    }
}
