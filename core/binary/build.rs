//! Compiles the library that traced processes load, which the crate embeds.

use std::env::var;
use std::path::Path;

const SOURCE: &str = "tracer/tracer.c";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&var("OUT_DIR")?).join("tracer.so");
    if var("CARGO_CFG_TARGET_OS")? != "linux" || var("CARGO_CFG_TARGET_ARCH")? != "x86_64" {
        return Ok(std::fs::write(library, [])?);
    }
    let mut compiler = cc::Build::new().try_get_compiler()?.to_command();
    // These come last, to overrule any flag that would need a run-time library.
    compiler.args(["-O2", "-g0", "-ffreestanding", "-fno-stack-protector", "-fno-sanitize=all"]);
    compiler.args(["-fvisibility=hidden", "-shared", "-nostdlib", "-s", SOURCE, "-o"]).arg(library);
    if compiler.status()?.success() { Ok(()) } else { Err(format!("{compiler:?} failed").into()) }
}
