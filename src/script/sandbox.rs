//! What a script can see: no files, no processes, no bytecode, and nothing that it can change.
//!
//! Stock Lua 5.1 lacks fixes that Redis carries in its own copy. Each class is closed from outside:
//!
//! | Danger | Closed by |
//! |---|---|
//! | Bytecode (CVE-2015-4335) | [`Stack::push_compiled`] takes only text |
//! | Changing shared state (CVE-2022-24735, CVE-2025-46818) | Sealed tables; no `getfenv` or `setfenv` |
//! | Finalizers (CVE-2024-46981) | No `newproxy`, so a script cannot make one |
//! | A collection during parsing (CVE-2025-49844) | `load` drains its reader first |
//! | Overflow in `unpack` (CVE-2025-46817) | [`Guard::Unpacks`] |
//! | Overflow in a long bracket (CVE-2025-46819) | [`Stack::push_compiled`] limits the length of a source |
//! | Overflows in `cjson`, `cmsgpack`, `struct` and `bit` | They are written afresh, in Rust |
//! | Recursion in patterns | [`Guard::Matches`] |

use mlua::{Function, Lua, LuaOptions, LuaString, RegistryKey, StdLib, Table, Value};

use super::analysis::Global;
use super::host::ScriptRun;
use super::libraries;
use super::raw::{self, Guard};
use super::stack::{self, Stack};
use crate::resp::Result;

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
    /// The same globals with each library's own table, for a script that [only reads
    /// them](super::analysis::only_reads_globals).
    pub unguarded: Table,
    seal: Function,
    seal_strictly: Function,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let lua = Lua::new_with(
            StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS,
            LuaOptions::new(),
        )?;
        stack::reserve_error_texts(&lua)?;
        let stock = lua.globals();
        let must_abort =
            |stack: &mut Stack| ScriptRun::lend(|run| stack.push_boolean(run.must_abort()));
        let prelude = lua.load(include_str!("sandbox.lua")).set_name("=sandbox");
        let (seal, seal_strictly, globals): (Function, Function, Table) = prelude.call((
            raw::sealed_tables(&lua)?,
            stack::function(&lua, must_abort)?,
            stack::function(&lua, loadstring)?,
        ))?;
        let unguarded = lua.create_table()?;
        let sandbox = Self { lua, globals, unguarded, seal, seal_strictly };
        sandbox.furnish(&stock)?;

        let sealed_globals = sandbox.seal_strictly(&sandbox.globals)?;
        sandbox.globals.raw_set("_G", &sealed_globals)?;
        sandbox.lua.set_globals(sealed_globals)?;
        raw::start_hook(&sandbox.lua);
        Ok(sandbox)
    }

    pub fn seal(&self, contents: &Table) -> mlua::Result<Table> {
        self.seal.call(contents)
    }

    pub fn add_library(&self, names: &[&str], contents: &Table) -> mlua::Result<()> {
        let sealed = self.seal(contents)?;
        names.iter().try_for_each(|&name| {
            self.globals.raw_set(name, &sealed)?;
            self.unguarded.raw_set(name, contents)
        })
    }

    /// What a name means to a script with the [unguarded](Self::unguarded) globals.
    pub fn unguarded_global(&self, name: &[u8]) -> Option<Global> {
        if name == b"KEYS" || name == b"ARGV" {
            return Some(Global::Harmless);
        }
        match self.unguarded.raw_get(str::from_utf8(name).ok()?).ok()? {
            Value::Nil => None,
            Value::Table(_) => Some(Global::Library),
            _ => Some(Global::Harmless),
        }
    }

    /// Reading a name that is not there is an error too.
    pub fn seal_strictly(&self, contents: &Table) -> mlua::Result<Table> {
        self.seal_strictly.call(contents)
    }

    fn furnish(&self, stock: &Table) -> Result {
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
        for pair in globals.pairs::<LuaString, Value>() {
            let (name, value) = pair?;
            // Code that is loaded as the script runs would look for KEYS among the sealed globals.
            if name != "load" && name != "loadstring" {
                self.unguarded.raw_set(name, value)?;
            }
        }
        let os = lua
            .create_table_from([("clock", stock.get::<Table>("os")?.get::<Function>("clock")?)])?;
        let stock_libraries =
            ["coroutine", "math", "string", "table"].map(|name| Ok((name, stock.get(name)?)));
        for library in stock_libraries
            .into_iter()
            .chain([Ok(("os", os))])
            .chain(libraries::all(lua, &self.seal)?.into_iter().map(mlua::Result::Ok))
        {
            let (name, contents): (_, Table) = library?;
            self.add_library(&[name], &contents)?;
        }
        let shown_to_scripts =
            lua.create_table_from([("__index", globals.raw_get::<Table>("string")?)])?;
        lua.type_metatable::<LuaString>()
            .expect("the string library set it")
            .raw_set("__metatable", self.seal(&shown_to_scripts)?)?;
        Ok(())
    }
}

/// Compiles source text. `preface` begins the error, before the compiler's message.
///
/// The function is kept in the registry, since mlua has room for only 8,000 of its usual handles.
pub fn compile(lua: &Lua, source: &[u8], name: &str, preface: &str) -> Result<RegistryKey> {
    let work = |stack: &mut Stack| {
        stack
            .push_compiled(source, name.as_bytes())
            .map_err(|problem| format!("{preface}: {problem}"))?;
        Ok(stack.keep_last()?)
    };
    // SAFETY: `work` uses only the stack.
    unsafe { Stack::of(lua, work) }
}

fn loadstring(stack: &mut Stack) -> stack::Result {
    let source =
        stack.string(1).map_err(|_| "bad argument #1 to 'loadstring' (string expected)")?;
    let name = stack.string(2).unwrap_or_else(|_| source.clone());
    match stack.push_compiled(&source, &name) {
        Ok(()) => Ok(()),
        Err(problem) => stack.push_nil().and_then(|()| stack.push_string(problem)),
    }
}
