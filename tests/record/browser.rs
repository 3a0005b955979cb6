//! The example in which Playwright drives Chromium.

use crate::XTASK;
use serde_json::Value;
use std::env;
use std::path::Path;
use std::time::Duration;
use steadfast::{Sandbox, Wait};

fn missing(example: &Path) -> Vec<&'static str> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &str| env::split_paths(&path).any(|dir| dir.join(name).is_file());
    let needs = [
        ("node", on_path("node")),
        ("chromium", on_path("chromium")),
        ("ffmpeg", on_path("ffmpeg")),
        ("playwright-core", example.join("node_modules/playwright-core").is_dir()),
    ];
    needs.into_iter().filter(|(_, found)| !found).map(|(name, _)| name).collect()
}

#[test]
fn playwright_records_a_video_of_the_app() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/browser");
    let missing = missing(&example).join(", ");
    if !missing.is_empty() {
        let required = env::var_os("STEADFAST_REQUIRE_TOOLS").is_some_and(|value| value == "1");
        assert!(!required, "CI must run the browser example, but lacks {missing}");
        steadfast::skip!("the browser example needs {missing}; .ci/browser installs them");
    }

    let sandbox = Sandbox::new();
    // Chromium puts a Unix socket under TMPDIR, so that must be short.
    let short = sandbox.socket_path("chromium");
    let mut command = sandbox.command(XTASK);
    command.env("TMPDIR", short.parent().unwrap());
    command.args(["record", "--out", "out", "--launch"]).arg(example.join("launch.json"));
    let record = sandbox.spawn(command.args(["--", "node"]).arg(example.join("client.js")));
    // A cold Chromium on a loaded machine is slow.
    let exit = Wait::exit(&record).timeout(Duration::from_secs(180)).wait();
    assert!(exit.success(), "{}", record.output());

    let report: Value = serde_json::from_str(&sandbox.read("out/report.json")).unwrap();
    assert_eq!(report["server"]["log"].as_str().unwrap().matches("POST /items").count(), 2);
    let paths = report["artifacts"].as_array().unwrap().iter().flat_map(|it| it["path"].as_str());
    let [video] = paths.filter(|path| path.ends_with(".webm")).collect::<Vec<_>>()[..] else {
        panic!("not one video in {report:#}")
    };

    let mut ffmpeg = sandbox.command("ffmpeg");
    ffmpeg.args(["-v", "error", "-i", &format!("out/{video}"), "-f", "rawvideo"]);
    let decoder = sandbox.spawn(ffmpeg.args(["-pix_fmt", "gray", "frames"]));
    assert!(decoder.wait().success(), "{}", decoder.output());
    let frames = std::fs::read(sandbox.path().join("frames")).unwrap();
    let last = frames.rchunks_exact(640 * 400).next().unwrap();
    let ink = last.iter().filter(|&&grey| grey < 100).count();
    assert!((500..last.len() / 10).contains(&ink), "{ink} dark pixels are not a page of text");
}
