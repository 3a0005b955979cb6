//! Makes a doctest of the README and of every page under docs/, so that no page can be forgotten.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let directory = |variable| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    let checkout = directory("CARGO_MANIFEST_DIR").with_file_name("");
    println!("cargo::rerun-if-changed=../docs");

    let mut pages = vec![checkout.join("README.md")];
    find_pages(&checkout.join("docs"), &mut pages)?;
    pages.retain(|page| page.exists());
    let module = |page: &PathBuf| {
        let name = page.strip_prefix(&checkout).unwrap_or(page).with_extension("");
        let name = name.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("#[doc = include_str!({page:?})]\nmod {} {{}}\n", name.to_lowercase())
    };
    fs::write(directory("OUT_DIR").join("pages.rs"), pages.iter().map(module).collect::<String>())
}

fn find_pages(directory: &Path, pages: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            find_pages(&path, pages)?;
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    Ok(())
}
