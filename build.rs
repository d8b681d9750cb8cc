//! Builds Lua 5.1 as one unit, so that its parts are inlined into each other, with a few changes.
//! It also tells the linker which functions to lay side by side.

use std::path::{Path, PathBuf};
use std::{env, fs};

const LONG_HASH: &str = "src/script/long_hash.c";
const FUNCTION_ORDER: &str = "src/sys/linux/function_order.ld";

/// The core comes before the libraries, since the first file chooses what the headers define.
const FILES: &str = "lapi lcode ldebug ldo ldump lfunc lgc llex lmem lobject lopcodes lparser \
                     lstate lstring ltable ltm lundump lvm lzio lauxlib lbaselib ldblib liolib \
                     linit lmathlib loadlib loslib lstrlib ltablib";

/// In this file, this text is replaced by that.
const CHANGES: &[(&str, &str, &str)] = &[
    // Lua keeps one copy of each string, which it finds by a hash. The stock hash looks at 32 bytes
    // at most, so long strings that differ elsewhere, such as the JSON jobs in a queue, all collide,
    // and reading n of them takes n² steps. Short strings keep the hash that they have in Redis,
    // since it decides the order of a table's keys in `pairs` and `cjson.encode`. A step beyond the
    // string's length skips the stock loop.
    (
        "lstring",
        "size_t step = (l>>5)+1;",
        "extern unsigned int ruddle_long_hash(const char *bytes, size_t length);
         size_t step = 1;
         if (l > 256) { h = ruddle_long_hash(str, l); step = l + 1; }",
    ),
    // A global or a named field that exists needs none of the general lookup's care for metatables.
    (
        "lvm",
        "Protect(luaV_gettable(L, &g, rb, ra));",
        "const TValue *found = luaH_getstr(cl->env, rawtsvalue(rb));
         if (!ttisnil(found)) { setobj2s(L, ra, found); continue; }
         Protect(luaV_gettable(L, &g, rb, ra));",
    ),
    (
        "lvm",
        "Protect(luaV_gettable(L, RB(i), RKC(i), ra));",
        "TValue *table = RB(i), *key = RKC(i);
         if (ttistable(table) && ttisstring(key)) {
           const TValue *found = luaH_getstr(hvalue(table), rawtsvalue(key));
           if (!ttisnil(found)) { setobj2s(L, ra, found); continue; }
         }
         Protect(luaV_gettable(L, table, key, ra));",
    ),
    // Every function of the interface begins with this one.
    (
        "lapi",
        "static TValue *index2adr",
        "static inline __attribute__((always_inline)) TValue *index2adr",
    ),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    build_lua();
    order_functions();
}

/// Flags of the user's own may name a linker that takes no script, such as mold.
fn order_functions() {
    let is = |name, value| env::var(name).is_ok_and(|actual| actual == value);
    if is("CARGO_CFG_TARGET_OS", "linux")
        && is("PROFILE", "release")
        && is("CARGO_ENCODED_RUSTFLAGS", "")
    {
        println!("cargo::rerun-if-changed={FUNCTION_ORDER}");
        println!("cargo::rustc-link-arg-bins=-T{}/{FUNCTION_ORDER}", env!("CARGO_MANIFEST_DIR"));
    }
}

fn build_lua() {
    println!("cargo::rerun-if-changed={LONG_HASH}");

    let sources = find_sources();
    // Lua has a macro named `getline`, which must come after the function of that name.
    let mut unit = String::from("#define luaall_c\n#include <stdio.h>\n");
    for name in FILES.split(' ') {
        let mut text = fs::read_to_string(sources.join(name).with_extension("c")).unwrap();
        for (_, old, new) in CHANGES.iter().filter(|(file, ..)| *file == name) {
            assert_eq!(text.matches(old).count(), 1, "{name}.c has changed");
            text = text.replace(old, new);
        }
        unit += &text;
    }
    let unit_path = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("lua.c");
    fs::write(&unit_path, unit).unwrap();

    let mut build = cc::Build::new();
    if cfg!(debug_assertions) {
        build.define("LUA_USE_APICHECK", None);
    }
    build
        .files([unit_path, LONG_HASH.into()])
        .include(sources)
        .define("LUA_USE_POSIX", None)
        .opt_level(if cfg!(debug_assertions) { 2 } else { 3 })
        // Otherwise a public function could not be inlined into the others.
        .flag_if_supported("-fno-semantic-interposition")
        .warnings(false)
        // mlua comes after this crate on the linker's line, too late to ask for parts of an archive.
        .link_lib_modifier("+whole-archive")
        .compile("lua");
}

/// `lua-src` does not say where its sources are. So it builds them, and the compiler is asked to leave
/// each one preprocessed, which begins with its path in quotes.
fn find_sources() -> PathBuf {
    let flags = env::var("CFLAGS").unwrap_or_default();
    // SAFETY: this program has no other thread.
    let set_flags = |flags: &str| unsafe { env::set_var("CFLAGS", flags) };
    set_flags(&format!("{flags} -save-temps=obj"));
    let stock = lua_src::Build::new().opt_level("0").build(lua_src::Lua51);
    set_flags(&flags);

    let mut files = stock.lib_dir().read_dir().unwrap().map(|file| file.unwrap().path());
    let preprocessed = files.find(|file| file.extension().is_some_and(|ending| ending == "i"));
    let text = fs::read_to_string(preprocessed.expect("one was left")).unwrap();
    let path = text.split('"').nth(1).expect("it names its source");
    Path::new(path).parent().expect("the path is absolute").into()
}
