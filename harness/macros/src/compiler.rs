//! The run of rustc that these macros are a part of. Its arguments are the only place that tells
//! which harness the target has and what it depends on.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// Set for the compiler that [`expand`] starts.
const EXPANDING: &str = "STEADFAST_EXPANDING";

/// Options that say what to write and where. Each takes a value.
const ABOUT_OUTPUT: [&str; 8] = [
    "--emit",
    "--out-dir",
    "-o",
    "--error-format",
    "--json",
    "--cap-lints",
    "--crate-type",
    "--print",
];

static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let unfold = |argument: OsString| {
        let argument = argument.to_string_lossy().into_owned();
        match argument.strip_prefix('@').map(std::fs::read_to_string) {
            Some(Ok(file)) => file.lines().map(str::to_owned).collect(),
            _ => vec![argument],
        }
    };
    std::env::args_os().skip(1).flat_map(unfold).collect()
});

static HAS_LIBTEST: LazyLock<bool> = LazyLock::new(|| ARGUMENTS.iter().any(|it| it == "--test"));

/// Whether rustc collects the tests and adds libtest's `main`, as it does unless `harness = false`.
pub(crate) fn has_libtest() -> bool {
    *HAS_LIBTEST
}

/// Whether this compiler was started by [`expand`], and only prints the crate.
pub(crate) fn is_only_expanding() -> bool {
    std::env::var_os(EXPANDING).is_some()
}

/// Whether a binary comes of this. None does in an editor, `cargo check` or rustdoc.
pub(crate) fn links_a_target() -> bool {
    let mut outputs = values("--emit").flat_map(|kinds| kinds.split(',')).peekable();
    if outputs.peek().is_some() {
        return outputs.any(|kind| kind.starts_with("link"));
    }
    let is_rustc = std::env::current_exe().is_ok_and(|it| it.file_stem() == Some("rustc".as_ref()));
    is_rustc && (has_libtest() || values("--cfg").any(|name| name == "test"))
}

/// The values of an option, given as `--name value` or `--name=value`.
fn values(option: &'static str) -> impl Iterator<Item = &'static str> {
    ARGUMENTS.iter().enumerate().filter_map(move |(at, argument)| {
        match argument.strip_prefix(option)? {
            "" => ARGUMENTS.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}

/// Each dependency's name in the sources, and its file.
fn dependencies() -> impl Iterator<Item = (&'static str, &'static Path)> {
    let pairs = values("--extern").filter_map(|value| value.split_once('='));
    pairs.map(|(name, file)| (name.rsplit(':').next().unwrap_or(name), Path::new(file)))
}

fn is_library(file: &Path, name: &str) -> bool {
    let stem = file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib"));
    stem.is_some_and(|stem| stem.split('-').next() == Some(name))
}

/// Whether the sources can write `::name`.
pub(crate) fn can_name(name: &str) -> bool {
    dependencies().any(|(known_as, _)| known_as == name)
}

/// Whether a crate is a direct dependency, under any name.
pub(crate) fn depends_on(library: &str) -> bool {
    dependencies().any(|(_, file)| is_library(file, library))
}

/// The names of the direct dependencies that use `library` themselves, however indirectly.
pub(crate) fn users_of(library: &str) -> Vec<&'static str> {
    let folders = values("-L").filter_map(|path| path.strip_prefix("dependency="));
    let mut built = folders.flat_map(std::fs::read_dir).flatten().flatten();
    if !built.any(|entry| is_library(entry.file_name().as_ref(), library)) {
        return Vec::new();
    }
    let line = format!(" {library}-");
    let uses_it = |file: &Path| {
        let listing = rustc().and_then(|mut rustc| rustc.arg("-Zls=root").arg(file).output());
        listing.is_ok_and(|listing| String::from_utf8_lossy(&listing.stdout).contains(&line))
    };
    let may_use_it = |file: &Path| {
        file.extension() == Some("rlib".as_ref())
            && !is_library(file, library)
            && !is_library(file, "steadfast")
    };
    dependencies().filter(|(_, file)| may_use_it(file) && uses_it(file)).map(|it| it.0).collect()
}

/// The crate as it is with libtest's harness, after every macro, `cfg` and `include!`: what the
/// compiler printed, and its complaints.
pub(crate) fn expand() -> std::io::Result<(String, String)> {
    let mut kept = Vec::new();
    let mut arguments = ARGUMENTS.iter().map(String::as_str).peekable();
    while let Some(argument) = arguments.next() {
        let (option, has_value) =
            argument.split_once('=').map_or((argument, false), |it| (it.0, true));
        let is_cache =
            argument == "-C" && arguments.peek().is_some_and(|it| it.starts_with("incremental"));
        if is_cache || ABOUT_OUTPUT.contains(&option) && !has_value {
            arguments.next();
        } else if !ABOUT_OUTPUT.contains(&option) && !matches!(option, "--test" | "-Cincremental") {
            kept.push(argument);
        }
    }
    kept.extend(["--test", "--cap-lints=allow", "-Zunpretty=expanded"]);
    // A file takes more arguments than a command line does.
    let folder = values("--out-dir").next().map_or_else(std::env::temp_dir, Into::into);
    let file = folder.join(format!("steadfast-{}.arguments", std::process::id()));
    std::fs::write(&file, kept.join("\n"))?;
    let mut argument = OsString::from("@");
    argument.push(&file);
    let output = rustc().and_then(|mut rustc| rustc.arg(argument).env(EXPANDING, "1").output());
    let _ = std::fs::remove_file(file);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    output.map(|output| (text(&output.stdout), text(&output.stderr)))
}

/// This compiler again, for a question that only a `-Z` option asks. It builds nothing.
fn rustc() -> std::io::Result<Command> {
    let mut rustc = Command::new(std::env::current_exe()?);
    rustc.env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    // The job server's descriptors are not inherited.
    rustc.env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS").env_remove("MFLAGS");
    Ok(rustc)
}
