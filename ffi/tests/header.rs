//! The committed header is what cbindgen makes of this crate. `make header` writes it.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_matches_the_source() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(here.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(here.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    let path = here.join("../include/testwake.h");
    let is_current = fs::read(&path).is_ok_and(|committed| committed == generated);
    if !is_current && env::var_os("WRITE_HEADER").is_some() {
        fs::write(&path, generated).unwrap();
    } else {
        assert!(is_current, "include/testwake.h differs from ffi/src; run `make header`");
    }
}
