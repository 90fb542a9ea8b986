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
    // It is compiled and linked apart, since some compilers find no headers under `-nostdlib`.
    let (compiler, object) = (cc::Build::new().try_get_compiler()?, library.with_extension("o"));
    let (mut compile, mut link) = (compiler.to_command(), compiler.to_command());
    // These come last, to overrule any flag that would need a run-time library.
    compile.args(["-O2", "-g0", "-ffreestanding", "-fno-stack-protector", "-fno-sanitize=all"]);
    compile.args(["-fvisibility=hidden", "-c", SOURCE, "-o"]).arg(&object);
    link.args(["-fno-sanitize=all", "-shared", "-nostdlib", "-s", "-o"]).args([library, object]);
    match compile.status()?.success() && link.status()?.success() {
        true => Ok(()),
        false => Err(format!("{} could not build {SOURCE}", compiler.path().display()).into()),
    }
}
