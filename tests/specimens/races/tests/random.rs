//! Tests that draw random bytes. The `sound_` ones fail only for values that never come up.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::io::{IoSliceMut, Read};
use std::process::Command;
use std::{env, fs, thread};

unsafe extern "C" {
    safe fn getrandom(buffer: &mut u8, length: usize, flags: u32) -> isize;
    safe fn getauxval(key: u64) -> *const [u8; 16];
    fn dlopen(name: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    assert_eq!(getrandom(&mut bytes[0], N, 0), N as isize);
    bytes
}

fn vdso_has(symbol: &CStr) -> bool {
    const LAZY_AND_LOADED: i32 = 1 | 4;
    // SAFETY: both names end in a zero, and the symbol is not called.
    unsafe {
        !dlsym(dlopen(c"linux-vdso.so.1".as_ptr(), LAZY_AND_LOADED), symbol.as_ptr()).is_null()
    }
}

#[test]
fn prints() {
    const AT_RANDOM: u64 = 25;
    let order = || Vec::from_iter(HashSet::<u8>::from_iter(0..32));
    let threads = [thread::spawn(order), thread::spawn(order)];
    threads.into_iter().for_each(|thread| println!("drew {:?}", thread.join().unwrap()));
    println!("drew {:?}", random::<16>());
    for device in ["/dev/urandom", "/dev/random"] {
        let (mut file, mut parts) = (fs::File::open(device).unwrap(), [[0; 8]; 3]);
        let [first, second, third] = &mut parts;
        file.read_exact(first).unwrap();
        assert_eq!(
            file.read_vectored(&mut [second, third].map(|it| IoSliceMut::new(it))).unwrap(),
            16
        );
        parts.iter().for_each(|part| println!("drew {part:?}"));
    }
    // SAFETY: the kernel gives every program these 16 bytes.
    println!("drew {:?}", unsafe { *getauxval(AT_RANDOM) });
    let child = Command::new("head").args(["-c8", "/dev/urandom"]).env_clear().output();
    println!("drew {:?}", child.unwrap().stdout);
    println!("vdso {}", vdso_has(c"__vdso_getrandom") || vdso_has(c"__kernel_getrandom"));
}

#[test]
fn map_order() {
    let tags = HashSet::<u8>::from_iter(0..8);
    assert_ne!(tags.iter().last(), Some(&3));
}

#[test]
fn short_key() {
    let (_salt, key) = (random::<8>(), random::<32>());
    assert!(key[0] != 0 || key[1] & 0xfc != 0);
}

#[test]
fn sound_ids() {
    assert_ne!(random::<16>(), random::<16>());
}

#[test]
fn sound_fixed_name() {
    fs::create_dir(env::temp_dir().join("fixed")).unwrap();
    random::<8>();
}

/// Two runs with one seed meet each other's file.
#[test]
fn sound_lasting_name() {
    let folder = env::var("OUTSIDE").unwrap();
    fs::File::create_new(format!("{folder}/{}", u64::from_le_bytes(random()))).unwrap();
}

#[test]
fn draws_nothing() {}
