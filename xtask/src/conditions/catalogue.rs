//! The built-in conditions. To add one, add its row here and in `docs/conditions.md`.

use super::Effect::*;
use super::{Condition, Stdin as In, Tmpdir as Tmp};
use crate::model::Family::{Git, Inherited, Io, Locale, Machine, Network, Paths, Signals};
use steadfast_sys::signal::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

const RESET_SIGNALS: &str = "A child inherits ignored and blocked signals. Reset them in \
    `CommandExt::pre_exec`, or start it through `env --default-signal`.";
const OWN_STDIN: &str = "Give the child a stdin of its own, such as `Stdio::null()`.";
const SET_MODE: &str = "The umask decides a new file's mode. Call `fs::set_permissions` after \
    creating it, or check only the bits that matter.";
const SET_VARIABLE: &str =
    "Set the variable for the program under test, or give the code a fallback for its absence.";
const REMOVE_VARIABLE: &str =
    "Remove the variable for the program under test, with `Command::env_remove`.";
const OWN_HOME: &str = "Give the test a HOME of its own, with the files that it needs.";
const OWN_REPOSITORY: &str = "A git hook sets these, and they win over the directory. Remove every \
    GIT_ variable from each command that may run git, with `Command::env_remove`.";
const OWN_IDENTITY: &str = "Set GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_COMMITTER_NAME and \
    GIT_COMMITTER_EMAIL on each command that commits, and remove or set GIT_AUTHOR_DATE.";
const CLEAN_GIT: &str = "Set GIT_CONFIG_GLOBAL=/dev/null, GIT_CONFIG_NOSYSTEM=1 and a HOME of the \
    test's own on each command that may run git.";
const PIN_ZONE: &str = "Format in UTC, or set TZ for the program under test.";
const PIN_LOCALE: &str =
    "Set LC_ALL=C and unset LANGUAGE for programs whose output the test reads.";
const PIN_TERMINAL: &str = "Give the program under test a fixed environment, or its own flags for \
    colour and width.";
const WAIT_ON_STATE: &str = "Wait for the state that the test needs, by a join, a channel or a poll \
    with a long deadline, and not for a time.";

/// What people's global ignore files hold.
const IGNORED: &str = "*.log\n*.tmp\n*.bak\n*.orig\n*.swp\n*~\n*.o\n*.so\n*.out\n*.bin\n*.pyc\n\
    *.db\n*.sqlite\n*.sql\n*.zip\n*.gz\n*.lock\n*.local\n*.pem\n*.key\n.env\n.envrc\n.DS_Store\n\
    .idea/\n.vscode/\nbuild/\ndist/\nout/\ntarget/\ntmp/\nvendor/\nnode_modules/\ntags\nTODO*\n\
    notes*\nscratch*\n";

#[rustfmt::skip]
pub(crate) const BUILT_IN: &[Condition] = &[
    Condition::new(Signals, "sigchld-ignored", "SIGCHLD is ignored", &[Ignore(SIGCHLD)],
        "The kernel reaps the children, so `wait` fails with ECHILD. Set SIGCHLD to SIG_DFL \
        before spawning, and never take ECHILD for success."),
    Condition::new(Signals, "sigint-ignored", "SIGINT is ignored", &[Ignore(SIGINT)], RESET_SIGNALS),
    Condition::new(Signals, "sighup-ignored", "SIGHUP is ignored", &[Ignore(SIGHUP)], RESET_SIGNALS),
    Condition::new(Signals, "sigquit-ignored", "SIGQUIT is ignored", &[Ignore(SIGQUIT)], RESET_SIGNALS),
    Condition::new(Signals, "signals-blocked",
        "signals are blocked (SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM)",
        &[Block(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM])], RESET_SIGNALS),
    // No shell and no CI runner blocks it, and what hangs then is a library's signal handler.
    Condition::new(Signals, "sigchld-blocked", "SIGCHLD is blocked", &[Block(&[SIGCHLD])],
        "Unblock SIGCHLD where its handler is installed, and clear the mask for children.").note(),

    Condition::new(Inherited, "extra-fds", "extra file descriptors are inherited (fds 3 to 9)", &[LowFds],
        "Look for descriptors by what they refer to, and not by their number or count."),
    Condition::new(Inherited, "stdin-terminal", "stdin is a terminal", &[Stdin(In::Terminal)], OWN_STDIN).one_of("stdin"),
    Condition::new(Inherited, "stdin-open-pipe", "stdin is an open pipe", &[Stdin(In::OpenPipe)], OWN_STDIN).one_of("stdin"),
    Condition::new(Inherited, "stdin-empty-pipe", "stdin is an empty pipe", &[Stdin(In::EmptyPipe)], OWN_STDIN).one_of("stdin"),
    Condition::new(Inherited, "few-open-files", "the limit on open files is 256 (RLIMIT_NOFILE)", &[OpenFiles(256)],
        "Hold fewer files open at once, or raise the soft limit in the test."),
    Condition::new(Inherited, "small-stack", "the limit on the stack is 512 KiB (RLIMIT_STACK)", &[StackKib(512)],
        "Recurse less, or set the stack size that the code needs."),
    Condition::new(Inherited, "umask-077", "umask is 077", &[Umask(0o077)], SET_MODE).one_of("umask"),
    Condition::new(Inherited, "umask-002", "umask is 002", &[Umask(0o002)], SET_MODE).one_of("umask"),
    Condition::new(Inherited, "user-unset", "USER and LOGNAME are not set, as in a container",
        &[Unset("USER"), Unset("LOGNAME")], SET_VARIABLE),
    Condition::new(Inherited, "shell-unset", "SHELL is not set, as in a container", &[Unset("SHELL")], SET_VARIABLE),
    Condition::new(Inherited, "source-date-epoch", "SOURCE_DATE_EPOCH is set, as in a package build",
        &[Set("SOURCE_DATE_EPOCH", "1600000000")], REMOVE_VARIABLE),
    Condition::new(Inherited, "rust-backtrace", "RUST_BACKTRACE is 1", &[Set("RUST_BACKTRACE", "1")], REMOVE_VARIABLE),

    // Without GIT_DIR beside them, the other variables would pair the decoy with the user's own
    // checkout: to a `git clean` there, every file would look untracked.
    Condition::new(Git, "git-dir", "GIT_DIR points to another repository", &[Decoy("GIT_DIR", ".git")],
        OWN_REPOSITORY).one_of("git-location"),
    Condition::new(Git, "git-hook-variables",
        "GIT_INDEX_FILE, GIT_WORK_TREE, GIT_OBJECT_DIRECTORY, GIT_COMMON_DIR and GIT_DIR point to another repository",
        &[Decoy("GIT_DIR", ".git"), Decoy("GIT_INDEX_FILE", ".git/index"), Decoy("GIT_WORK_TREE", "."),
          Decoy("GIT_OBJECT_DIRECTORY", ".git/objects"), Decoy("GIT_COMMON_DIR", ".git"), Set("GIT_PREFIX", "")],
        OWN_REPOSITORY).one_of("git-location"),
    Condition::new(Git, "git-no-identity", "git has no identity (no user.name or user.email in the global config)",
        &[NoUserGitConfig, GitConfig("user.useConfigOnly", "true"), Unset("EMAIL"), Unset("GIT_AUTHOR_NAME"),
          Unset("GIT_AUTHOR_EMAIL"), Unset("GIT_COMMITTER_NAME"), Unset("GIT_COMMITTER_EMAIL")],
        OWN_IDENTITY).on("git-identity"),
    Condition::new(Git, "git-hook-author", "GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL and GIT_AUTHOR_DATE are set, as in a commit hook",
        &[Set("GIT_AUTHOR_NAME", "Outer Commit"), Set("GIT_AUTHOR_EMAIL", "outer@example.invalid"),
          Set("GIT_AUTHOR_DATE", "@1600000000 +0530")], OWN_IDENTITY).on("git-identity"),
    Condition::new(Git, "git-prune", "the global git config has gc.pruneExpire=now and gc.reflogExpire=now",
        &[GitConfig("gc.pruneExpire", "now"), GitConfig("gc.reflogExpire", "now"),
          GitConfig("gc.reflogExpireUnreachable", "now")],
        "Keep a ref to each commit that the test needs, or set gc.pruneExpire=never in the \
        repository's own config and GIT_CONFIG_GLOBAL=/dev/null."),
    Condition::new(Git, "git-fetch-prune", "the global git config has fetch.prune=true and fetch.pruneTags=true",
        &[GitConfig("fetch.prune", "true"), GitConfig("fetch.pruneTags", "true")], CLEAN_GIT),
    Condition::new(Git, "git-default-branch", "the global git config has init.defaultBranch=trunk",
        &[GitConfig("init.defaultBranch", "trunk")], "Name the branch: `git init -b main`."),
    // With `false` for gpg, signing fails as it does without a key, and no agent is started.
    Condition::new(Git, "git-signing", "the global git config asks for signing (commit.gpgSign, tag.gpgSign), with no key at hand",
        &[GitConfig("commit.gpgSign", "true"), GitConfig("tag.gpgSign", "true"), GitConfig("gpg.format", "openpgp"),
          GitConfig("gpg.program", "false")], CLEAN_GIT),
    Condition::new(Git, "git-autocrlf", "the global git config converts line ends (core.autocrlf=true)",
        &[GitConfig("core.autocrlf", "true")], CLEAN_GIT),
    Condition::new(Git, "git-hooks", "the global git config has core.hooksPath, with a pre-commit hook that refuses",
        &[GitHook], CLEAN_GIT),
    Condition::new(Git, "git-ignores", "a global git ignore file (core.excludesFile) has common patterns such as *.log",
        &[GitIgnore(IGNORED)], CLEAN_GIT),
    Condition::new(Git, "git-display",
        "the global git config changes git's output (color.ui, log.decorate, diff.noprefix, core.abbrev, status.showUntrackedFiles)",
        &[GitConfig("color.ui", "always"), GitConfig("log.decorate", "short"), GitConfig("diff.noprefix", "true"),
          GitConfig("core.abbrev", "12"), GitConfig("status.showUntrackedFiles", "no")], CLEAN_GIT),

    Condition::new(Paths, "tmpdir-symlink", "TMPDIR is a symlink", &[Tmpdir(Tmp::Symlink)],
        "Canonicalise both paths before comparing them."),
    Condition::new(Paths, "tmpdir-long", "TMPDIR is a long path (150 bytes)", &[Tmpdir(Tmp::Long)],
        "A Unix socket's path holds 107 bytes. Make its directory with `tempdir_in(\"/tmp\")`, or use a socket pair."),
    Condition::new(Paths, "tmpdir-spaces", "TMPDIR has a space in it", &[Tmpdir(Tmp::Spaced)],
        "Pass paths as arguments, or quote them, and do not split them at spaces."),
    Condition::new(Paths, "tmpdir-non-ascii", "TMPDIR has non-ASCII letters in it", &[Tmpdir(Tmp::NonAscii)],
        "Do not count bytes as characters, and undo the quoting of tools that escape paths."),
    Condition::new(Paths, "tmpdir-trailing-slash", "TMPDIR ends in a slash", &[Tmpdir(Tmp::TrailingSlash)],
        "Join paths with `Path::join`, and compare them as paths."),
    Condition::new(Paths, "tmpdir-other-filesystem", "TMPDIR is on another file system", &[Tmpdir(Tmp::OtherFileSystem)],
        "A rename or a hard link cannot cross file systems: make the file beside its destination.").also_in(Io),
    Condition::new(Paths, "tmpdir-in-repository", "TMPDIR is inside a git repository", &[Tmpdir(Tmp::InRepository)],
        "Stop the search upwards at the test's own directory: for git, set GIT_CEILING_DIRECTORIES to its parent."),
    Condition::new(Paths, "home-empty", "HOME is an empty directory", &[EmptyHome], OWN_HOME),
    // Packagers meet these two, and mostly answer with a HOME of their own. Not even root can make
    // a directory in /proc.
    Condition::new(Paths, "home-unset", "HOME is not set", &[EmptyHome, Unset("HOME")], OWN_HOME).one_of("home-empty").note(),
    Condition::new(Paths, "home-missing", "HOME does not exist and cannot be made, as in a package build",
        &[EmptyHome, Set("HOME", "/proc/nonexistent")], OWN_HOME).one_of("home-empty").note(),
    Condition::new(Paths, "xdg-directories",
        "XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_STATE_HOME and XDG_CACHE_HOME are set, to empty directories",
        &[EmptyFolder("XDG_CONFIG_HOME"), EmptyFolder("XDG_DATA_HOME"), EmptyFolder("XDG_STATE_HOME"),
          EmptyFolder("XDG_CACHE_HOME")],
        "They win over HOME: set or remove them wherever the test sets HOME.").on("home-empty"),

    Condition::new(Locale, "zone-west", "the time zone is west of UTC (TZ=America/Los_Angeles)",
        &[NeedsZone("America/Los_Angeles"), Set("TZ", "America/Los_Angeles")], PIN_ZONE).one_of("TZ"),
    Condition::new(Locale, "zone-east", "the time zone is east of UTC (TZ=Pacific/Kiritimati)",
        &[NeedsZone("Pacific/Kiritimati"), Set("TZ", "Pacific/Kiritimati")], PIN_ZONE).one_of("TZ"),
    Condition::new(Locale, "zone-half-hour", "the time zone is on the half hour (TZ=Asia/Kolkata)",
        &[NeedsZone("Asia/Kolkata"), Set("TZ", "Asia/Kolkata")], PIN_ZONE).one_of("TZ"),
    Condition::new(Locale, "zone-utc", "the time zone is UTC (TZ=UTC)", &[Set("TZ", "UTC")], PIN_ZONE).one_of("TZ"),
    Condition::new(Locale, "locale-c", "the locale is plain ASCII (LC_ALL=C)",
        &[Set("LC_ALL", "C"), Set("LANG", "C"), Unset("LANGUAGE")], PIN_LOCALE).one_of("LC_ALL"),
    Condition::new(Locale, "language-german", "messages are in another language (LANGUAGE=de, in the locale C.UTF-8)",
        &[Set("LANGUAGE", "de"), Set("LC_ALL", "C.UTF-8")], PIN_LOCALE).one_of("LC_ALL"),
    // ssh forwards LANG to machines that lack that locale, so this is real either way.
    Condition::new(Locale, "locale-german", "the locale is German (LANG=de_DE.UTF-8)",
        &[Set("LANG", "de_DE.UTF-8"), Unset("LC_ALL"), Unset("LANGUAGE")], PIN_LOCALE).one_of("LC_ALL"),
    Condition::new(Locale, "locale-english", "the locale sorts like a dictionary (LC_ALL=en_US.UTF-8)",
        &[NeedsLocale("en_US.utf8"), Set("LC_ALL", "en_US.UTF-8")], PIN_LOCALE).one_of("LC_ALL"),
    Condition::new(Locale, "colour-on", "colour is forced on (CLICOLOR_FORCE, FORCE_COLOR, CARGO_TERM_COLOR)",
        &[Set("CLICOLOR_FORCE", "1"), Set("FORCE_COLOR", "1"), Set("CARGO_TERM_COLOR", "always"), Unset("NO_COLOR")],
        PIN_TERMINAL).one_of("colour"),
    Condition::new(Locale, "colour-off", "colour is off (NO_COLOR=1)",
        &[Set("NO_COLOR", "1"), Set("CLICOLOR", "0"), Unset("CLICOLOR_FORCE"), Unset("FORCE_COLOR")],
        PIN_TERMINAL).one_of("colour"),
    Condition::new(Locale, "term-dumb", "TERM is dumb", &[Set("TERM", "dumb")], PIN_TERMINAL).one_of("TERM"),
    Condition::new(Locale, "term-unset", "TERM is not set", &[Unset("TERM")], PIN_TERMINAL).one_of("TERM"),
    Condition::new(Locale, "term-rich", "TERM is xterm-256color",
        &[Set("TERM", "xterm-256color"), Set("COLORTERM", "truecolor")], PIN_TERMINAL).one_of("TERM"),
    Condition::new(Locale, "columns-narrow", "COLUMNS is 40", &[Set("COLUMNS", "40"), Set("LINES", "10")],
        PIN_TERMINAL).one_of("COLUMNS"),
    Condition::new(Locale, "columns-wide", "COLUMNS is 300", &[Set("COLUMNS", "300"), Set("LINES", "100")],
        PIN_TERMINAL).one_of("COLUMNS"),

    Condition::new(Network, "proxy", "proxy variables are set (http_proxy, https_proxy, all_proxy), and no_proxy is not",
        &[Proxy("http_proxy"), Proxy("HTTP_PROXY"), Proxy("https_proxy"), Proxy("HTTPS_PROXY"), Proxy("all_proxy"),
          Proxy("ALL_PROXY"), Unset("no_proxy"), Unset("NO_PROXY")],
        "Turn proxies off in the client that talks to the test's own server, or set NO_PROXY=127.0.0.1,localhost for it."),
    Condition::new(Network, "port-taken", "a fixed port is already taken (EADDRINUSE)", &[Fault("port-taken")],
        "Bind port 0, and ask the socket which port it got (`local_addr`)."),
    Condition::new(Network, "no-ipv6", "the loopback interface has no IPv6 address (::1), as in Docker's default network",
        &[Fault("no-ipv6")], "Use 127.0.0.1, or skip the test where ::1 cannot be bound.").note(),

    Condition::new(Io, "short-reads", "a read of a pipe or a socket comes back short", &[Fault("short-reads")],
        "One `read` may give only a part. Use `read_exact` or `read_to_end`, or loop until the message is whole."),
    Condition::new(Io, "short-writes", "a write to a pipe or a socket comes back short", &[Fault("short-writes")],
        "One `write` may take only a part. Use `write_all`, or loop on the count that it returns. If it \
        does, its reader takes one `read` for the whole message."),
    Condition::new(Io, "eintr", "a call that blocks is interrupted (EINTR)", &[Fault("eintr")],
        "Make the call again on `ErrorKind::Interrupted`, as `read_exact` and `write_all` do."),
    Condition::new(Io, "directory-order", "a directory is listed in another order (`read_dir`)", &[Fault("directory-order")],
        "Each file system has an order of its own. Sort the entries, or compare them as a set."),

    Condition::new(Machine, "one-cpu", "there is one CPU", &[OneCpu],
        "Set the number of workers that the test needs, and do not derive it from the machine."),
    Condition::new(Machine, "cpu-contention", "the CPUs are busy with other work (CPU contention)", &[Contention],
        WAIT_ON_STATE),
];
