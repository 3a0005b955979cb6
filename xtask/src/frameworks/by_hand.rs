//! A shell line that applies conditions without flake-hunt.

use super::cargo::{MANIFEST_FLAG, variable};
use crate::conditions::{Effect, Stdin, Tmpdir};
use crate::frameworks::Target;
use crate::model::Source;
use crate::util::shell::{word, words};
use std::path::{Path, PathBuf};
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
            (directory.clone(), words(line.wrapper.iter().chain(command)))
        }
        Source::Cargo { workspace, build_flags, started_in } => {
            let directory: PathBuf = workspace.join(started_in).iter().collect();
            let cargo = cargo_test(workspace, &directory, build_flags, target, &line.wrapper)?;
            let filter = target.doctest.as_ref().map(|doctest| doctest.filter().to_owned());
            (directory, words(cargo.iter().chain(arguments).chain(&filter)))
        }
    };
    let mut steps = vec![format!("cd {}", word(directory.to_str()?))];
    steps.extend(line.steps);
    steps.push(format!("{}{command}{}", line.before, line.after));
    Some(format!("({})", steps.join(" && ")))
}

/// The words, up to `--`, that run `target` through `wrapper` when they are typed in `directory`.
fn cargo_test(
    workspace: &Path,
    directory: &Path,
    build_flags: &[String],
    target: &Target,
    wrapper: &[String],
) -> Option<Vec<String>> {
    let mut cargo = vec!["cargo".to_owned(), "test".to_owned()];
    let member = build_flags.iter().find_map(|flag| flag.strip_prefix(MANIFEST_FLAG));
    let manifest = workspace.join(member.unwrap_or("Cargo.toml"));
    if manifest.parent() != Some(directory) {
        cargo.push(format!("{MANIFEST_FLAG}{}", manifest.to_str()?));
    }
    cargo.extend(build_flags.iter().filter(|flag| !flag.starts_with(MANIFEST_FLAG)).cloned());
    cargo.push(target.kind.flag(&target.name));
    // Cargo itself cannot run with SIGCHLD ignored, so only the test binary is wrapped.
    if !wrapper.is_empty() && target.runner.is_empty() {
        cargo.extend(["--config".to_owned(), format!(r#"target."cfg(all())".runner={wrapper:?}"#)]);
    } else if !wrapper.is_empty() && target.platform.is_empty() {
        return None;
    } else if !wrapper.is_empty() {
        // Only the variable wins over every runner in the config, and cargo splits it at spaces.
        let own = target.runner.iter().map(|word| word.to_str());
        let runner = wrapper.iter().map(|word| Some(word.as_str())).chain(own);
        let unspaced = |word: &&str| !word.contains(char::is_whitespace);
        let runner: Vec<&str> = runner.map(|it| it.filter(unspaced)).collect::<Option<_>>()?;
        let setting = format!("{}={}", variable(&target.platform, "RUNNER"), runner.join(" "));
        cargo.splice(..0, ["env".to_owned(), setting]);
    }
    cargo.push("--".to_owned());
    Some(cargo)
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
            Effect::EmptyFolder(name) => self.steps.push(format!("export {name}=\"$(mktemp -d)\"")),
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
