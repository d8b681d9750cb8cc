//! The two crossings that every script makes: into Lua, and from `redis.call` back to the server.
//!
//! They use Lua's C interface, because mlua guards each allocation with a protected call of its own,
//! which took half of a short script's time. A Lua error is a `longjmp`, so nothing here holds a
//! value with a destructor while it calls Lua.

use std::ffi::{CStr, c_int};
use std::ptr;

use mlua::ffi::{self, lua_State};
use mlua::{Function, Lua, Table, Value};

use super::host::Run;
use super::raw;
use crate::number::{parse_double, parse_integer};

/// Calls a script under an error handler, and returns whether it ended well, and with which value.
/// The two lists become its parameters, or with `globals`, KEYS and ARGV.
pub fn enter<'w, Words: ExactSizeIterator<Item = &'w [u8]>>(
    lua: &Lua,
    (handler, script): (&Function, &Function),
    globals: Option<&Table>,
    lists: Option<&mut [Words; 2]>,
) -> mlua::Result<(bool, Value)> {
    // SAFETY: the stack begins with the three arguments, and never holds more than five further values.
    unsafe {
        lua.exec_raw((globals, handler, script), |state| {
            for (words, name) in lists.into_iter().flatten().zip([c"KEYS", c"ARGV"]) {
                ffi::lua_createtable(state, words.len() as c_int, 0);
                for (word, index) in words.zip(1..) {
                    push_bytes(state, word);
                    ffi::lua_rawseti(state, -2, index);
                }
                if globals.is_some() {
                    set_field(state, 1, name);
                }
            }
            let status = ffi::lua_pcall(state, ffi::lua_gettop(state) - 3, 1, 2);
            ffi::lua_pushboolean(state, (status == ffi::LUA_OK).into());
            ffi::lua_replace(state, 1);
            ffi::lua_remove(state, 2);
        })
    }
}

/// `redis.call` if it `RAISES` errors, and `redis.pcall` if it returns them.
pub fn command_caller<const RAISES: bool>(lua: &Lua) -> mlua::Result<Function> {
    unsafe extern "C-unwind" fn call<const RAISES: bool>(state: *mut lua_State) -> c_int {
        // SAFETY: this is a call from Lua. The reply belongs to the run, which outlives it, and only
        // the next call changes it: pushing runs no Lua code, since a script can make no finalizer.
        unsafe {
            let reply = Run::with_current(|run| {
                run.malformed = raw::spell(state, &mut run.request).err();
                ptr::from_ref(run.call())
            });
            let mut reply = reply.map_or(&b"-ERR the script cannot go on\r\n"[..], |reply| &*reply);
            let is_error = reply.starts_with(b"-");
            if reply.is_empty() {
                return 0;
            }
            // The arguments may have filled the stack.
            ffi::lua_settop(state, 0);
            push_reply(state, &mut reply);
            if RAISES && is_error { ffi::lua_error(state) } else { 1 }
        }
    }
    // SAFETY: the function keeps to the rules of Lua's C functions.
    unsafe { lua.create_c_function(call::<RAISES>) }
}

/// Pushes the first value of an encoded reply, which is the server's own and so well-formed.
///
/// # Safety
/// `state` must be running a C function, which may end here with an error.
unsafe fn push_reply(state: *mut lua_State, encoded: &mut &[u8]) {
    let line_end = encoded.iter().position(|&byte| byte == b'\r').unwrap_or_default();
    let (kind, line) = (encoded[0], &encoded[1..line_end]);
    *encoded = &encoded[line_end + 2..];
    let number = parse_integer(line);
    // SAFETY: there is room for the few values that one level takes, and each arm leaves one.
    unsafe {
        ffi::luaL_checkstack(state, 5, ptr::null());
        match (kind, number.and_then(|length| usize::try_from(length).ok())) {
            (b':', _) => ffi::lua_pushnumber(state, number.unwrap_or_default() as f64),
            (b'$', Some(length)) => push_bytes(state, take_bulk(encoded, length)),
            (b'=', Some(length)) => {
                let text = take_bulk(encoded, length);
                push_bytes(state, &text[..3]);
                wrap(state, c"format");
                push_bytes(state, &text[4..]);
                ffi::lua_setfield(state, -2, c"string".as_ptr());
                wrap(state, c"verbatim_string");
            }
            (b'*' | b'>', Some(length)) => {
                ffi::lua_createtable(state, length as c_int, 0);
                for index in 1..=length {
                    push_reply(state, encoded);
                    ffi::lua_rawseti(state, -2, index as ffi::lua_Integer);
                }
            }
            (b'%' | b'~', Some(length)) => {
                ffi::lua_createtable(state, 0, length as c_int);
                for _ in 0..length {
                    push_reply(state, encoded);
                    if kind == b'%' {
                        push_reply(state, encoded)
                    } else {
                        ffi::lua_pushboolean(state, 1)
                    }
                    ffi::lua_rawset(state, -3);
                }
                wrap(state, if kind == b'%' { c"map" } else { c"set" });
            }
            (b'|', Some(pairs)) => {
                for _ in 0..pairs * 2 {
                    push_reply(state, encoded);
                    ffi::lua_pop(state, 1);
                }
                push_reply(state, encoded);
            }
            (b'+' | b'-' | b'(', _) => {
                push_bytes(state, line);
                wrap(
                    state,
                    match kind {
                        b'+' => c"ok",
                        b'-' => c"err",
                        _ => c"big_number",
                    },
                );
            }
            (b',', _) => {
                ffi::lua_pushnumber(state, parse_double(line).unwrap_or(f64::NAN));
                wrap(state, c"double");
            }
            (b'_', _) => ffi::lua_pushnil(state),
            _ => ffi::lua_pushboolean(state, (kind == b'#' && line == b"t").into()),
        }
    }
}

fn take_bulk<'a>(encoded: &mut &'a [u8], length: usize) -> &'a [u8] {
    let text = &encoded[..length];
    *encoded = &encoded[length + 2..];
    text
}

unsafe fn push_bytes(state: *mut lua_State, bytes: &[u8]) {
    // SAFETY: the caller has room for a value, and Lua copies the bytes.
    unsafe { ffi::lua_pushlstring(state, bytes.as_ptr().cast(), bytes.len()) };
}

/// Replaces the top value with `{name = value}`.
unsafe fn wrap(state: *mut lua_State, name: &CStr) {
    // SAFETY: the caller has pushed a value, and has room for one more.
    unsafe {
        ffi::lua_createtable(state, 0, 1);
        ffi::lua_insert(state, -2);
        ffi::lua_setfield(state, -2, name.as_ptr());
    }
}

/// Pops the top value into the table at a positive index, without metamethods.
unsafe fn set_field(state: *mut lua_State, table: c_int, name: &CStr) {
    // SAFETY: as in `wrap`.
    unsafe {
        push_bytes(state, name.to_bytes());
        ffi::lua_insert(state, -2);
        ffi::lua_rawset(state, table);
    }
}
