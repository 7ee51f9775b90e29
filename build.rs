//! Lets the command link libstdc++ statically where that is installed. Loading it is a good part of
//! the time that a small module takes.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(static_libstdcxx)");
    let is_native_gnu = var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu") && var("HOST") == Ok(target));
    let archive = || Command::new("cc").arg("-print-file-name=libstdc++.a").output();
    if is_native_gnu
        && var("CARGO_FEATURE_BUNDLED").is_ok()
        && archive().is_ok_and(|found| found.stdout.starts_with(b"/"))
    {
        println!("cargo::rustc-cfg=static_libstdcxx");
    }
}
