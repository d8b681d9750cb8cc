//! The parts of the sandbox that need Lua's C interface.
//!
//! A Lua error is a `longjmp`, so none of these functions holds a value with a destructor while it
//! calls Lua. Lua gives a C function 20 free stack slots, and none uses more.

use std::ffi::{CStr, c_int};

use mlua::ffi::{self, lua_CFunction, lua_Debug, lua_State};
use mlua::{Function, Lua, Table};

use super::host::ScriptRun;

/// How many instructions run between two interrupts.
const HOOK_INTERVAL: c_int = 10_000;
/// Lua 5.1 matches patterns by recursion, a level for each item, with no limit of its own.
const LONGEST_PATTERN: usize = 16 * 1024;
/// In the registry: from each sealed table to the table that holds its contents.
const SEALED: &CStr = c"sealed";

/// Starts the interrupts, in the main thread and so in every coroutine made from it.
pub fn start_hook(lua: &Lua) {
    // SAFETY: setting a hook cannot fail, and leaves the stack alone.
    lua.exec_raw_lua(|locked| unsafe {
        ffi::lua_sethook(locked.state(), Some(count_hook), ffi::LUA_MASKCOUNT, HOOK_INTERVAL);
    })
}

unsafe extern "C-unwind" fn count_hook(state: *mut lua_State, _: *mut lua_Debug) {
    if ScriptRun::with_current(|run| run.must_abort()) == Some(false) {
        return;
    }
    // SAFETY: a count hook may raise an error. From now on every instruction does, so that the
    // first one outside a `pcall` ends the script.
    unsafe {
        ffi::lua_sethook(state, Some(count_hook), ffi::LUA_MASKCOUNT, 1);
        ffi::lua_pushnil(state);
        ffi::lua_error(state);
    }
}

/// A check that runs before a function of Lua's own library.
#[derive(Clone, Copy)]
pub enum Guard {
    /// The first argument must not be a sealed table.
    Writes,
    /// A sealed table as the first argument stands for its contents.
    Reads,
    /// The same, with a copy of the contents, for a function that hands its argument back.
    Iterates,
    /// The second argument must not be an overlong pattern.
    Matches,
    /// As `Matches`, unless the fourth argument asks for a plain search.
    Finds,
    /// The length of the range in the second and third arguments must not overflow.
    Unpacks,
}

pub fn sealed_tables(lua: &Lua) -> mlua::Result<Table> {
    let tables = lua.create_table()?;
    lua.set_named_registry_value(&SEALED.to_string_lossy(), &tables)?;
    Ok(tables)
}

/// Puts a guard before a C function. It runs in the guard's own frame, so that its error messages
/// stay as they were; hence the guard carries the function's upvalue, if it has one, as its first.
pub fn guarded(lua: &Lua, original: Function, guard: Guard) -> mlua::Result<Function> {
    // The guards index this table without checking that it is one.
    lua.named_registry_value::<Table>(&SEALED.to_string_lossy())?;
    let check: lua_CFunction = match guard {
        Guard::Writes => writes,
        Guard::Reads => reads,
        Guard::Iterates => iterates,
        Guard::Matches => matches,
        Guard::Finds => finds,
        Guard::Unpacks => unpacks,
    };
    // SAFETY: the original is on the stack, and with its upvalue below it they become the closure's.
    unsafe {
        lua.exec_raw(original, |state| {
            assert!(ffi::lua_iscfunction(state, 1) != 0);
            if ffi::lua_getupvalue(state, 1, 1).is_null() {
                ffi::lua_pushnil(state);
            }
            ffi::lua_insert(state, 1);
            ffi::lua_pushcclosure(state, check, 2);
        })
    }
}

/// # Safety
/// This and the guards below must run as closures that [`guarded`] made.
unsafe fn proceed(state: *mut lua_State) -> c_int {
    // SAFETY: upvalue 2 is a C function, and finds its arguments and upvalue where it expects them.
    unsafe {
        ffi::lua_tocfunction(state, ffi::lua_upvalueindex(2)).map_or(0, |original| original(state))
    }
}

/// If the first argument is a sealed table, pushes its contents and returns true.
unsafe fn push_contents(state: *mut lua_State) -> bool {
    // SAFETY: the registry holds the table of sealed tables, and each path pops what it pushed.
    unsafe {
        if ffi::lua_gettop(state) == 0 || ffi::lua_getmetatable(state, 1) == 0 {
            return false;
        }
        ffi::lua_getfield(state, ffi::LUA_REGISTRYINDEX, SEALED.as_ptr());
        ffi::lua_pushvalue(state, 1);
        let is_sealed = ffi::lua_rawget(state, -2) == ffi::LUA_TTABLE;
        ffi::lua_replace(state, -3);
        ffi::lua_pop(state, if is_sealed { 1 } else { 2 });
        is_sealed
    }
}

unsafe extern "C-unwind" fn writes(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`.
    unsafe {
        if push_contents(state) {
            ffi::lua_pushstring(state, c"Attempt to modify a readonly table".as_ptr());
            ffi::lua_error(state)
        } else {
            proceed(state)
        }
    }
}

unsafe extern "C-unwind" fn reads(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`.
    unsafe {
        if push_contents(state) {
            ffi::lua_replace(state, 1);
        }
        proceed(state)
    }
}

unsafe extern "C-unwind" fn iterates(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`. The loop keeps the contents at -3 or -2, under the key and the value.
    unsafe {
        if push_contents(state) {
            ffi::lua_newtable(state);
            ffi::lua_replace(state, 1);
            ffi::lua_pushnil(state);
            while ffi::lua_next(state, -2) != 0 {
                ffi::lua_pushvalue(state, -2);
                ffi::lua_insert(state, -2);
                ffi::lua_rawset(state, 1);
            }
            ffi::lua_pop(state, 1);
        }
        proceed(state)
    }
}

unsafe extern "C-unwind" fn matches(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`.
    unsafe {
        let is_overlong = ffi::lua_type(state, 2) == ffi::LUA_TSTRING
            && ffi::lua_rawlen(state, 2) > LONGEST_PATTERN;
        if is_overlong {
            ffi::luaL_error(state, c"pattern too complex".as_ptr())
        } else {
            proceed(state)
        }
    }
}

unsafe extern "C-unwind" fn finds(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`.
    unsafe { if ffi::lua_toboolean(state, 4) != 0 { proceed(state) } else { matches(state) } }
}

unsafe extern "C-unwind" fn unpacks(state: *mut lua_State) -> c_int {
    // SAFETY: see `proceed`. The bounds are cut to `int`, as `unpack` itself cuts them.
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        let first = ffi::luaL_optinteger(state, 2, 1) as c_int;
        let last =
            ffi::luaL_optinteger(state, 3, ffi::lua_rawlen(state, 1) as ffi::lua_Integer) as c_int;
        if first <= last
            && (last == c_int::MAX || last.checked_sub(first).is_none_or(|span| span == c_int::MAX))
        {
            return ffi::luaL_error(state, c"too many results to unpack".as_ptr());
        }
        proceed(state)
    }
}
