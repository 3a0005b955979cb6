//! What a log tells of how its job was set up.

/// The features that the job's last command for tests asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::frameworks) struct Features {
    pub all: bool,
    pub no_default: bool,
    pub named: Vec<String>,
}

/// From the last `cargo test` or `cargo nextest run` that was echoed before a test failed.
pub(super) fn features(lines: &[String]) -> Features {
    let is_failure = |line: &String| line.ends_with("FAILED") || line.contains(" FAIL [");
    let before = &lines[..lines.iter().position(is_failure).unwrap_or(lines.len())];
    let mut features = Features::default();
    let mut words = before.iter().rev().find_map(|line| arguments(line)).into_iter().flatten();
    while let Some(word) = words.next().filter(|word| !["--", "&&", "|", "||"].contains(&&**word)) {
        let list = match &*word {
            "--features" | "-F" => words.next(),
            _ => word.strip_prefix("--features=").map(String::from),
        };
        let names = list.iter().flat_map(|list| list.split([',', ' ']));
        features.named.extend(names.filter(|name| !name.is_empty()).map(String::from));
        features.all |= word == "--all-features";
        features.no_default |= word == "--no-default-features";
    }
    features
}

fn arguments(line: &str) -> Option<Vec<String>> {
    // How GitHub, GitLab and `set -x` show a command.
    let command = ["Run ", "$ ", "+ "].iter().find_map(|it| line.strip_prefix(it)).unwrap_or(line);
    let rest = command.trim_start().strip_prefix("cargo ")?;
    let mut words = shlex::split(rest)?.into_iter().skip_while(|word| word.starts_with('+'));
    ["test", "nextest"].contains(&&*words.next()?).then(|| words.collect())
}

/// The commit that GitHub's or GitLab's checkout step names.
pub(super) fn commit(lines: &[String]) -> Option<String> {
    let named = |(at, line): (usize, &String)| {
        let after = |start| line.strip_prefix(start)?.split(' ').next();
        let asked = line.contains(" log -1 --format=") && line.contains("%H");
        let answer = lines.get(at + 1).filter(|_| asked).map(|it| it.trim_matches('\''));
        let name =
            answer.or_else(|| after("Checking out ")).or_else(|| after("HEAD is now at "))?;
        (name.len() >= 7 && name.chars().all(|c| c.is_ascii_hexdigit())).then(|| name.to_owned())
    };
    lines.iter().enumerate().find_map(named)
}
