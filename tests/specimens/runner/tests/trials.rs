//! One test for each file in the directory `data`.
#[macro_use]
extern crate steadfast;
steadfast::main!(trials());

use std::time::Duration;

use steadfast::Trial;

#[test]
fn declared() {}

fn trials() -> Vec<Trial> {
    if std::env::var_os("START_A_THREAD").is_some() {
        std::thread::spawn(|| std::thread::sleep(Duration::MAX));
    }
    let files = std::fs::read_dir("data").into_iter().flatten().map(Result::unwrap);
    let parses = |file: std::fs::DirEntry| {
        Trial::new(file.file_name().display().to_string(), move || {
            std::fs::read_to_string(file.path()).unwrap().parse::<u32>().map(drop)
        })
    };
    let with_options = [
        Trial::new("option::ignored", || ()).ignore("later"),
        Trial::new("option::panics", || assert_eq!(1, 2, "boom")).should_panic("boom").serial(""),
        Trial::new("option::times_out", || std::thread::sleep(Duration::MAX))
            .timeout(Duration::from_millis(100)),
    ];
    let claims = (0..4).filter(|_| std::env::var_os("CLAIMS").is_some());
    let claims = claims.map(|n| Trial::new(format!("claims::{n}"), claim));
    files.map(parses).chain(with_options).chain(claims).collect()
}

#[serial_test::serial]
fn claim() {
    let file = std::fs::File::create("claim").unwrap();
    file.try_lock().expect("two trials overlap");
    // Only a wide window makes an overlap certain when nothing prevents it.
    std::thread::sleep(Duration::from_millis(30));
}
