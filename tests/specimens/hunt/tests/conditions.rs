//! Each test fails under the condition that it is named after, and under no other of that family.

mod signals {
    use std::process::Command;

    /// Whether this process has `signal` in the set that `/proc` calls `field`.
    fn has(field: &str, signal: u32) -> bool {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let set = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        u64::from_str_radix(set.trim(), 16).unwrap() >> (signal - 1) & 1 == 1
    }

    #[test]
    fn sigchld_ignored() {
        assert!(Command::new("true").status().unwrap().success());
    }

    #[test]
    fn sighup_ignored() {
        assert!(!has("SigIgn:", 1));
    }

    #[test]
    fn sigint_ignored() {
        assert!(!has("SigIgn:", 2));
    }

    #[test]
    fn sigquit_ignored() {
        assert!(!has("SigIgn:", 3));
    }

    #[test]
    fn signals_blocked() {
        assert!(!has("SigBlk:", 15));
    }

    #[test]
    fn sigchld_blocked() {
        assert!(!has("SigBlk:", 17));
    }
}

mod inherited {
    planted::scripts! {
        extra_fds: "[ -e /dev/fd/9 ] || echo closed" => "closed";
        stdin_terminal: "[ -t 0 ] || echo none" => "none";
        stdin_empty_pipe: "[ -p /dev/stdin ] && bash -c 'read -t 0' || echo none" => "none";
        stdin_open_pipe: "[ -p /dev/stdin ] && ! bash -c 'read -t 0' || echo none" => "none";
        small_stack: "[ $(ulimit -s) = 512 ] || echo deep" => "deep";
        user_unset: "echo $USER" => "me";
        shell_unset: "printenv SHELL" => "/bin/sh";
        source_date_epoch: "echo ${SOURCE_DATE_EPOCH:-now}" => "now";
        rust_backtrace: "echo $RUST_BACKTRACE" => "0";
        umask_077: r#": > "$T/f"; find "$T/f" -perm -004 -printf readable"# => "readable";
        umask_002: r#": > "$T/f"; find "$T/f" ! -perm -020 -printf private"# => "private";
    }

    #[test]
    fn few_open_files() {
        let files: Result<Vec<_>, _> = (0..300).map(|_| std::fs::File::open("/")).collect();
        files.unwrap();
    }
}

mod git {
    /// `script` in a new repository, with git's variables cleared.
    fn in_repo(script: &str) -> String {
        let clear = "unset $(git rev-parse --local-env-vars) GIT_AUTHOR_NAME";
        format!(r#"{clear}; cd "$T"; git init -q --template=; {script}"#)
    }

    const COMMIT: &str = "git -c maintenance.auto=false -c user.name=n -c user.email=e commit -q";

    planted::scripts! {
        git_dir: r#"cd "$T"; git rev-parse --git-dir || echo none"# => "none";
        git_hook_variables: r#"unset GIT_DIR; cd "$T"; git init -q; git rev-parse --git-path index"#
            => ".git/index";
        git_hook_author: "git -c user.name=n -c user.email=e var GIT_AUTHOR_IDENT | cut -c1" => "n";
        git_no_identity: "git var GIT_COMMITTER_IDENT > /dev/null && echo known" => "known";
        git_prune: in_repo("o=$(echo | git hash-object -w --stdin); touch -d yesterday .git/objects/*/*
            git gc -q; git cat-file -t $o") => "blob";
        git_fetch_prune: "git config fetch.prune || echo kept" => "kept";
        git_default_branch: in_repo("git branch --show-current | grep -c '^ma'") => "1";
        git_signing: in_repo(&format!("{COMMIT} -n --allow-empty -m m && echo made")) => "made";
        git_hooks: in_repo(&format!("{COMMIT} --no-gpg-sign --allow-empty -m m && echo made")) => "made";
        git_autocrlf: in_repo(r"printf 'a\r\n' > f; git add f; git cat-file -s :f") => "3";
        git_ignores: in_repo(": > a.log; git add .; git ls-files") => "a.log";
        git_display: in_repo(": > f; git status --short") => "?? f";
    }
}

mod paths {
    use std::{env, fs, path::PathBuf};

    fn own(name: &str) -> PathBuf {
        env::temp_dir().join(format!("{name}{}", std::process::id()))
    }

    planted::scripts! {
        tmpdir_symlink: r#"[ "$(realpath "$T")" = "$(realpath -s "$T")" ] && echo same"# => "same";
        tmpdir_spaces: "set -- $T; echo $#" => "1";
        tmpdir_non_ascii: r#"echo "$T" | LC_ALL=C grep -c '[^ -~]'"# => "0";
        tmpdir_trailing_slash: r#"echo "$TMPDIR/f" | grep -c //"# => "0";
        tmpdir_in_repository: r#"git -C "$T" rev-parse || echo none"# => "none";
        home_empty: "cat ~/.profile" => "# mine";
        home_unset: "echo ${HOME:+set}" => "set";
        home_missing: r#"[ -d "${HOME:-/}" ] && echo there"# => "there";
        xdg_directories: r#"HOME=/own; echo "${XDG_CONFIG_HOME:-$HOME/.config}""# => "/own/.config";
    }

    #[test]
    fn tmpdir_long() {
        std::os::unix::net::UnixListener::bind(own("s")).unwrap();
    }

    #[test]
    fn tmpdir_other_filesystem() {
        let kept =
            PathBuf::from(env::var_os("OUTSIDE").unwrap()).join(own("f").file_name().unwrap());
        fs::write(own("f"), "").unwrap();
        fs::rename(own("f"), &kept).unwrap();
        fs::remove_file(kept).unwrap();
    }
}

mod locale {
    planted::scripts! {
        zone_west: "date -d @0 +%Y" => "1970";
        zone_east: "date -d 2024-01-01T12:00Z +%d" => "01";
        zone_half_hour: "date -d 2024-01-01T12:00Z +%M" => "00";
        language_german: "echo ${LANGUAGE:-en}" => "en";
        colour_on: "echo ${CLICOLOR_FORCE:-auto}" => "auto";
        colour_off: "echo ${NO_COLOR:-auto}" => "auto";
        term_rich: "echo ${COLORTERM:-few}" => "few";
        columns_narrow: r#"cd "$T"; touch $(seq 100 110); ls -C | wc -l"# => "1";
    }
}

mod network {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    #[test]
    fn proxy() {
        let Ok(proxy) = std::env::var("http_proxy") else { return };
        let address = proxy.strip_prefix("http://").filter(|rest| rest.starts_with("127.0.0.1:"));
        let Some(mut stream) = address.and_then(|at| TcpStream::connect(at).ok()) else { return };
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(!answer.contains(" 502 "), "{answer}");
    }
}

mod machine {
    #[test]
    fn one_cpu() {
        assert!(std::thread::available_parallelism().unwrap().get() > 1);
    }

    /// The hunt's spinning threads are its parent's, which has no others.
    #[test]
    fn cpu_contention() {
        let parent = std::os::unix::process::parent_id();
        let threads = std::fs::read_dir(format!("/proc/{parent}/task")).unwrap().flatten();
        let stats =
            threads.filter_map(|task| std::fs::read_to_string(task.path().join("stat")).ok());
        assert!(stats.filter(|stat| stat.contains(") R ")).count() < 2);
    }
}
