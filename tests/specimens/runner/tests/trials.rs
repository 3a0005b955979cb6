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
    files.map(parses).chain(with_options).collect()
}
