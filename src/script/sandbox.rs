//! What a script can see: no files, no processes, no bytecode, and nothing that it can change.
//!
//! Stock Lua 5.1 lacks fixes that Redis carries in its own copy. Each class is closed from outside:
//!
//! | Danger | Closed by |
//! |---|---|
//! | Bytecode (CVE-2015-4335) | [`compile`] takes only text |
//! | Changing shared state (CVE-2022-24735, CVE-2025-46818) | Sealed tables; no `getfenv` or `setfenv` |
//! | Finalizers (CVE-2024-46981) | No `newproxy`, so a script cannot make one |
//! | A collection during parsing (CVE-2025-49844) | `load` drains its reader first |
//! | Overflow in `unpack` (CVE-2025-46817) | [`Guard::Unpacks`] |
//! | Overflow in a long bracket (CVE-2025-46819) | [`LONGEST_SOURCE`] |
//! | Overflows in `cjson`, `cmsgpack`, `struct` and `bit` | They are written in safe Rust |
//! | Recursion in patterns | [`Guard::Matches`] |

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, LuaString, StdLib, Table, Value};

use super::host::Run;
use super::raw::{self, Guard};
use super::{libraries, native};

/// Far below the 2 GB at which the lexer's counters overflow.
const LONGEST_SOURCE: usize = 512 << 20;

const KEPT_GLOBALS: &[&str] = &[
    "_VERSION",
    "assert",
    "error",
    "gcinfo",
    "getmetatable",
    "ipairs",
    "rawequal",
    "select",
    "tonumber",
    "tostring",
    "type",
];
const GUARDED: &[(Option<&str>, &[&str], Guard)] = &[
    (None, &["rawset", "setmetatable"], Guard::Writes),
    (None, &["rawget", "next"], Guard::Reads),
    (None, &["pairs"], Guard::Iterates),
    (None, &["unpack"], Guard::Unpacks),
    (Some("table"), &["insert", "remove", "sort"], Guard::Writes),
    (Some("string"), &["match", "gmatch", "gfind", "gsub"], Guard::Matches),
    (Some("string"), &["find"], Guard::Finds),
];

pub struct Sandbox {
    pub lua: Lua,
    /// The contents of the global table, which only we can write to.
    pub globals: Table,
    seal: Function,
    seal_strictly: Function,
}

impl Sandbox {
    pub fn new() -> mlua::Result<Self> {
        let lua = Lua::new_with(
            StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS,
            LuaOptions::new(),
        )?;
        let stock = lua.globals();
        let is_doomed =
            lua.create_function(|_, ()| Ok(Run::with_current(|run| run.is_doomed())))?;
        let prelude = lua.load(include_str!("sandbox.lua")).set_name("=sandbox");
        let (seal, seal_strictly, globals): (Function, Function, Table) = prelude.call((
            raw::sealed_tables(&lua)?,
            is_doomed,
            native::function(&lua, loadstring)?,
        ))?;
        let sandbox = Self { lua, globals, seal, seal_strictly };
        sandbox.furnish(&stock)?;

        let sealed_globals = sandbox.seal_strictly(&sandbox.globals)?;
        sandbox.globals.raw_set("_G", &sealed_globals)?;
        sandbox.lua.set_globals(sealed_globals)?;
        raw::start_pulse(&sandbox.lua)?;
        Ok(sandbox)
    }

    pub fn seal(&self, contents: &Table) -> mlua::Result<Table> {
        self.seal.call(contents)
    }

    /// Reading a name that is not there is an error too.
    pub fn seal_strictly(&self, contents: &Table) -> mlua::Result<Table> {
        self.seal_strictly.call(contents)
    }

    fn furnish(&self, stock: &Table) -> mlua::Result<()> {
        let Self { lua, globals, .. } = self;
        for &name in KEPT_GLOBALS {
            globals.raw_set(name, stock.get::<Value>(name)?)?;
        }
        for &(library, names, guard) in GUARDED {
            let source = library.map_or(Ok(stock.clone()), |library| stock.get(library))?;
            for &name in names {
                library
                    .map_or(globals, |_| &source)
                    .raw_set(name, raw::guarded(lua, source.get(name)?, guard)?)?;
            }
        }
        libraries::replace_random(lua, &stock.get("math")?)?;
        let os = lua
            .create_table_from([("clock", stock.get::<Table>("os")?.get::<Function>("clock")?)])?;
        let stock_libraries =
            ["coroutine", "math", "string", "table"].map(|name| Ok((name, stock.get(name)?)));
        for library in stock_libraries
            .into_iter()
            .chain([Ok(("os", os))])
            .chain(libraries::all(self)?.into_iter().map(mlua::Result::Ok))
        {
            let (name, contents): (_, Table) = library?;
            globals.raw_set(name, self.seal(&contents)?)?;
        }
        let shown_to_scripts =
            lua.create_table_from([("__index", globals.raw_get::<Table>("string")?)])?;
        lua.type_metatable::<LuaString>()
            .expect("the string library set it")
            .raw_set("__metatable", self.seal(&shown_to_scripts)?)
    }
}

/// Compiles source text, or returns the compiler's message.
pub fn compile(lua: &Lua, source: &[u8], name: &str) -> Result<Function, String> {
    if source.len() > LONGEST_SOURCE {
        return Err("the source is too long".into());
    }
    lua.load(source)
        .set_name(name)
        .set_mode(ChunkMode::Text)
        .into_function()
        .map_err(|error| native::describe(&error))
}

fn loadstring(
    lua: &Lua,
    (source, name): (Value, Value),
) -> Result<(Option<Function>, Option<String>), native::Failure> {
    let source =
        lua.coerce_string(source)?.ok_or("bad argument #1 to 'loadstring' (string expected)")?;
    let name = lua.coerce_string(name)?.unwrap_or_else(|| source.clone()).to_string_lossy();
    let compiled = compile(lua, &source.as_bytes(), name.split('\0').next().unwrap_or_default());
    Ok((compiled.clone().ok(), compiled.err()))
}
