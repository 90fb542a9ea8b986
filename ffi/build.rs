//! Gives the shared library the name that programs load it by.

use std::env;
use std::path::PathBuf;

/// Its number is `TW_ABI_VERSION`.
const SONAME: &str = "libtestwake.so.1";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libtestwake.dylib");
    } else if target("FAMILY") == "unix" {
        // Worker threads and thread-local destructors outlive a dlclose, so the code must too.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{SONAME},-z,nodelete");
        link_soname();
    }
}

/// Lets a program that was linked against `target/release` run from there, with no install.
fn link_soname() {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let build = out.ancestors().find(|it| it.ends_with("build"));
    #[cfg(unix)]
    if let Some(build) = build {
        // It is there already after the first build.
        let _ = std::os::unix::fs::symlink("libtestwake.so", build.with_file_name(SONAME));
    }
}
