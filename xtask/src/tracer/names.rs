//! Names that stay the same from run to run: no directories, numbers, hashes or random letters.

/// Enough to tell two scripts apart, and little enough to store with every step.
const LONGEST_PROGRAM: usize = 120;

pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(path)
}

/// A file's name, with `*` for each part that may differ next time.
pub(crate) fn file(path: &str) -> String {
    let name = base_name(path);
    // The defaults of the tempfile crate, mktemp(1) and Python, whose letters may look like a word.
    let is_temporary = |(prefix, random): (&str, usize)| {
        name.strip_prefix(prefix)
            .is_some_and(|rest| rest.split('.').next().unwrap_or("").len() == random)
    };
    if [(".tmp", 6), ("tmp.", 10), ("tmp", 8)].into_iter().any(is_temporary) {
        return "tmp*".into();
    }
    let mut stable = String::new();
    for piece in name.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        stable += if varies(word) { "*" } else { word };
        stable += &piece[word.len()..];
    }
    stable
}

fn varies(word: &str) -> bool {
    // Random names have at least 6 letters, and nearly always a capital after the first.
    let mixed = word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase);
    word.contains(|c: char| c.is_ascii_digit()) || (word.len() >= 6 && mixed)
}

/// A command line with every word treated as a file's name.
pub(crate) fn program(arguments: &[String]) -> String {
    let words = arguments.iter().flat_map(|argument| {
        // A whole path may have spaces in it. A script has paths between its spaces.
        let is_path = argument.starts_with('/') && !argument.contains([';', '\n', '>', '|']);
        if is_path { vec![argument.as_str()] } else { argument.split_whitespace().collect() }
    });
    let line = words.take(LONGEST_PROGRAM).map(file).collect::<Vec<_>>().join(" ");
    line.chars().take(LONGEST_PROGRAM).collect()
}

/// What an interpreter was asked to run.
pub(crate) enum Code<'a> {
    Inline { flag: &'a str, text: &'a str },
    File(&'a str),
}

/// If the program is an interpreter, the flag after which it takes a script's text.
pub(crate) fn inline_flag(program: &str) -> Option<char> {
    match base_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh" | "python" => Some('c'),
        "node" | "perl" | "ruby" => Some('e'),
        _ => None,
    }
}

pub(crate) fn code(arguments: &[String]) -> Option<Code<'_>> {
    let inline = inline_flag(arguments.first()?)?;
    let mut rest = arguments[1..].iter();
    while let Some(argument) = rest.next() {
        match argument.strip_prefix('-') {
            None => return Some(Code::File(argument)),
            Some(long) if long.starts_with('-') => {}
            Some(flags) if flags.contains(inline) => {
                return Some(Code::Inline { flag: argument, text: rest.next()? });
            }
            // As in `-euo pipefail`.
            Some(flags) if flags.ends_with('o') => drop(rest.next()),
            Some(_) => {}
        }
    }
    None
}

/// What a person would call the program: `cat`, or `bash runner.sh`.
pub(crate) fn short(arguments: &[String]) -> String {
    let name = base_name(arguments.first().map_or("?", String::as_str));
    let is_hash = |tail: &str| tail.len() == 16 && tail.bytes().all(|b| b.is_ascii_hexdigit());
    let name =
        name.rsplit_once('-').filter(|(_, tail)| is_hash(tail)).map_or(name, |(stem, _)| stem);
    match code(arguments) {
        Some(Code::File(script)) => format!("{name} {}", base_name(script)),
        _ => name.into(),
    }
}

/// Build tools make thousands of calls, and the test only waits for them.
pub(crate) fn is_build_tool(arguments: &[String]) -> bool {
    let name = base_name(arguments.first().map_or("", String::as_str));
    let builds = |verb: &String| ["build", "check", "metadata", "rustc"].contains(&verb.as_str());
    match name {
        "cargo" => arguments.get(1).is_some_and(builds),
        _ => ["rustc", "rustdoc", "cc", "c++", "gcc", "g++", "clang", "ld"].contains(&name),
    }
}

/// Files that programs read as they start, and that no test changes.
pub(crate) fn is_system_file(path: &str) -> bool {
    const SYSTEM: [&str; 9] = [
        "/usr/",
        "/lib",
        "/etc/",
        "/sys/",
        "/bin/",
        "/sbin/",
        "/nix/",
        "/proc/sys/",
        "/proc/self/",
    ];
    const TOOLS: [&str; 6] =
        ["/.rustup/", "/.pyenv/", "/lib/python", "/node_modules/", "/glibc-hwcaps", "/.terminfo"];
    const DEVICES: [&str; 6] =
        ["/proc/filesystems", "/proc/mounts", "/dev/null", "/dev/urandom", "/dev/zero", "/dev/tty"];
    // Containers often keep the project in /usr/src.
    let is_systems = || {
        SYSTEM.iter().any(|prefix| path.starts_with(prefix))
            && !path.starts_with("/usr/src/")
            && !path.starts_with("/proc/self/fd")
    };
    // Libraries come first, since the loader tries dozens of paths for each.
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    name.ends_with(".so")
        || name.contains(".so.")
        || is_systems()
        || DEVICES.contains(&path)
        || TOOLS.iter().any(|part| path.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn line(words: &[&str]) -> Vec<String> {
        words.iter().map(|&word| word.into()).collect()
    }

    #[test]
    fn chosen_names_stay_and_generated_ones_go() {
        assert_eq!(file("/tmp/.tmpAb3dEf/worker.pid"), "worker.pid");
        assert_eq!(file("/x/Cargo.toml"), "Cargo.toml");
        assert_eq!(file("/x/out-4711.log"), "out-*.log");
        assert_eq!(file("/x/cacheXyzabc"), "*");
    }

    #[test]
    fn a_script_is_named_with_its_interpreter() {
        assert_eq!(short(&line(&["/bin/bash", "-euo", "pipefail", "/x/run.sh"])), "bash run.sh");
        assert_eq!(short(&line(&["/bin/sh", "-ec", "echo hi"])), "sh");
        assert_eq!(short(&line(&["/x/deps/it-0123456789abcdef", "--exact"])), "it");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            failure_persistence: None,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_command_keeps_its_name_in_any_directory(
            directory in "(/[a-zA-Z0-9 é]{1,9}){1,4}", random in "[a-zA-Z0-9]{6}", port: u16,
        ) {
            let temporary = format!("{directory}/.tmp{random}");
            let (config, port) = (format!("{temporary}/app.conf"), format!("--port={port}"));
            let name = program(&line(&["/bin/serve", &temporary, &config, &port]));
            prop_assert_eq!(name, "serve tmp* app.conf --port=*");
        }

        #[test]
        fn any_command_line_has_a_bounded_name(arguments: Vec<String>) {
            short(&arguments);
            prop_assert!(program(&arguments).chars().count() <= LONGEST_PROGRAM);
        }
    }
}
