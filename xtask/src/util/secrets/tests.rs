use super::placeholder::{ESCAPES, restore};
use super::search::Secrets;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn knowing(variables: &[(&str, &str)]) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn(variables.iter().copied());
    secrets
}

#[test]
fn a_name_says_whether_its_value_is_secret() {
    let masks =
        |name: &str| knowing(&[(name, "made-up-4711")]).mask("made-up-4711") != "made-up-4711";
    let secret = "API_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY npm_config__authToken MYSQL_PWD \
        DB_PASS KEY GH_PAT API_KEYS TOKEN2 SLACK_WEBHOOK_URL CARGO_REGISTRIES_X_TOKEN";
    let harmless = "PWD OLDPWD PATH SSH_AUTH_SOCK TOKENIZERS_PARALLELISM KEYBOARD MONKEY \
        GIT_AUTHOR_NAME XAUTHORITY PASSWORD_FILE TOKEN_URL GIT_CONFIG_KEY_0 GIT_ASKPASS";
    secret.split(' ').for_each(|name| assert!(masks(name), "{name}"));
    harmless.split(' ').for_each(|name| assert!(!masks(name), "{name}"));
}

#[test]
fn switches_counts_and_paths_are_no_secrets() {
    let secrets =
        knowing(&[("KEY", "1"), ("AUTH", "false"), ("MAX_TOKENS", "4096"), ("SSH_KEY", "/tmp/id")]);
    let text = "KEY=1 AUTH=false MAX_TOKENS=4096 SSH_KEY=/tmp/id";
    assert_eq!(secrets.mask(text), text);
}

#[test]
fn a_common_word_is_masked_only_where_it_is_called_a_secret() {
    let secrets = knowing(&[("DB_PASSWORD", "test")]);
    let prose = "cargo test --test it: test auth::test ... ok, in tests/test.rs; the key test";
    assert_eq!(secrets.mask(prose), prose);
    for (before, after) in [
        ("--password ", " -v"),
        ("DB_PASSWORD=", ""),
        ("{\"token\": \"", "\"}"),
        ("x://me:", "@db"),
    ] {
        let masked = secrets.mask(&format!("{before}test{after}"));
        assert_eq!(masked, format!("{before}[secret:DB_PASSWORD]{after}"));
    }
}

#[test]
fn a_short_secret_is_masked_as_a_word() {
    let masked = knowing(&[("PW", "otter")]).mask("otter, -potter, but a spotter");
    assert_eq!(masked, "[secret:PW], -p[secret:PW], but a spotter");
}

#[test]
fn the_password_in_a_url_is_secret_under_any_name() {
    let url = "postgres://app:made%40up4711@db.invalid/main";
    let secrets = knowing(&[("DATABASE", url)]);
    let text = format!("{url} postgres://app:made%40up4711@db.invalid/other made@up4711");
    let masked = secrets.mask(&text);
    assert_eq!(
        masked,
        "[secret:DATABASE] postgres://app:[secret:DATABASE|password]@db.invalid/other \
         [secret:DATABASE|password|decoded]"
    );
    assert_eq!(restore(&masked, |_| Some(url.into())).unwrap(), text);
}

#[test]
fn a_secret_is_found_in_a_basic_authorization_header() {
    let secrets = knowing(&[("TOKEN", "MadeUp4711MadeUp0815")]);
    for user in ["a", "ab", "abc"] {
        let header = ESCAPES[7].1(&format!("{user}:MadeUp4711MadeUp0815"));
        let masked = secrets.mask(&header);
        assert!(masked.contains("[secret:TOKEN|") && !masked.contains(&header[8..14]), "{masked}");
    }
}

#[test]
fn a_missing_variable_is_named() {
    let error = restore("--token=[secret:API_TOKEN]", |_| None).unwrap_err().to_string();
    assert!(error.contains("set API_TOKEN"), "{error}");
}

/// Every letter of it is one that the text around it and the placeholders lack.
const SECRET: &str = "[A-J0-9]{4}[A-J0-9\"'\\\\$&<%+ \né]{4,30}[A-J0-9]{4}";
const AROUND: &str = "[k-z =:/\n\\[\\]ü]{0,20}";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_secret_goes_however_it_is_escaped_and_comes_back(
        secret in SECRET, before in AROUND, after in AROUND, way in 0..=ESCAPES.len(), twice: bool,
    ) {
        let secrets = knowing(&[("PW", &secret)]);
        let once = ESCAPES.get(way).map_or(secret.clone(), |(_, escape)| escape(&secret));
        let written = if twice { ESCAPES[0].1(&once) } else { once };
        let text = format!("{before}{written}{after}");
        let masked = secrets.mask(&text);
        let placeholder = masked.strip_prefix(&before).and_then(|it| it.strip_suffix(&after));
        prop_assert!(placeholder.is_some_and(|it| it.starts_with("[secret:PW")), "{masked}");
        prop_assert_eq!(&secrets.mask(&masked), &masked);
        prop_assert_eq!(restore(&masked, |_| Some(secret.clone())).unwrap(), text);
    }

    #[test]
    fn no_more_than_two_letters_are_left_on_each_side_of_a_cut(
        secret in "[A-J0-9é]{8,40}", before in AROUND, after in AROUND, at in 0..40_usize,
        mark in prop::sample::select(vec!["...", "…", "\n[the middle is cut]\n"]),
    ) {
        let at = secret.char_indices().map(|(at, _)| at).nth(at).unwrap_or(secret.len());
        let text = format!("{before}{}{mark}{}{after}", &secret[..at], &secret[at..]);
        let masked = knowing(&[("PW", &secret)]).mask(&text);
        for side in masked.split(mark) {
            prop_assert!(side.chars().filter(|c| secret.contains(*c)).count() <= 2, "{masked}");
        }
    }

    #[test]
    fn a_long_piece_goes_with_no_mark(secret in "[A-J0-9]{24}", from in 0..8_usize, to in 16..24_usize) {
        let masked = knowing(&[("PW", &secret)]).mask(&format!("({})", &secret[from..to]));
        prop_assert_eq!(masked, "([secret:PW|part])");
    }

    #[test]
    fn other_text_stays(secret in SECRET, text in "[k-z =:/\n.…\\[\\]ü]{0,200}") {
        prop_assert_eq!(knowing(&[("PW", &secret)]).mask(&text), text);
    }
}
