//! Builds Lua 5.1 with one change: it hashes every byte of a string.
//!
//! Lua keeps one copy of each string, which it finds by a hash. The stock hash looks at 32 bytes
//! at most, so long strings that differ elsewhere, such as the JSON jobs in a queue, all collide,
//! and reading n of them takes n² steps. Redis changes its Lua in the same way.

use std::path::PathBuf;
use std::{env, fs};

const OPT_LEVEL: &str = "2";
const LONG_HASH: &str = "src/script/long_hash.c";

const SAMPLING: &str = "size_t step = (l>>5)+1;";
/// Short strings keep the hash that they have in Redis, since it decides the order of a table's
/// keys in `pairs` and `cjson.encode`. A step beyond the string's length skips that loop.
const EVERY_BYTE: &str = "
    extern unsigned int ruddle_long_hash(const char *bytes, size_t length);
    size_t step = 1;
    if (l > 256) { h = ruddle_long_hash(str, l); step = l + 1; }";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={LONG_HASH}");

    // `lua-src` does not say where its sources are, so the compiler is asked to leave them beside
    // the objects, preprocessed.
    let flags = env::var("CFLAGS").unwrap_or_default() + " -save-temps=obj";
    // SAFETY: this program has no other thread.
    unsafe { env::set_var("CFLAGS", flags) };
    let stock = lua_src::Build::new().opt_level(OPT_LEVEL).build(lua_src::Lua51);
    let files =
        Vec::from_iter(stock.lib_dir().read_dir().unwrap().map(|file| file.unwrap().path()));
    let ends_with = |file: &PathBuf, ending| file.to_string_lossy().ends_with(ending);

    let source = files.iter().find(|file| ends_with(file, "lstring.i")).expect("it was left");
    let source = fs::read_to_string(source).unwrap();
    assert!(source.contains(SAMPLING), "Lua's hash has changed");
    let patched = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("lstring.i");
    fs::write(&patched, source.replace(SAMPLING, EVERY_BYTE)).unwrap();

    cc::Build::new()
        .objects(files.iter().filter(|file| ends_with(file, ".o") && !ends_with(file, "lstring.o")))
        .files([patched, LONG_HASH.into()])
        .opt_level_str(OPT_LEVEL)
        .warnings(false)
        // mlua comes after this crate on the linker's line, too late to ask for parts of an archive.
        .link_lib_modifier("+whole-archive")
        .compile("lua");
}
