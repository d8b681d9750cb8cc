//! Lua's stack behind a safe interface. Values go to and from a running script through it.
//!
//! mlua's handles were too slow for that: each value cost a registration and a protected call, which
//! left the libraries at a third of Redis's speed. Two rules make those needless:
//!
//! - **Lua raises no error here.** An error is a `longjmp`, which must not cross Rust's frames. So
//!   every access is raw, keys and sizes are checked first, and the memory limit is taken from Lua's
//!   allocator at the first allocation and enforced by [`Stack::allocate`] instead. A collection runs
//!   no code, since nothing that a script can reach has a finalizer.
//! - **What is borrowed stays on the stack.** Arguments stay for the whole call. Any other [`LuaValue`]
//!   borrows the `Stack`, and whatever takes or changes a value needs it exclusively.

mod arguments;
mod build;
mod native;
mod value;

use std::cell::Cell;
use std::ffi::{CString, c_int};

use mlua::ffi::{self, lua_State};
use mlua::{AppDataRefMut, IntoLua, Lua};

use crate::resp::Error;
pub use build::NewTable;
pub use native::{Functions, Native, function, library};
pub use value::{LuaValue, Table, truncate};

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Of the free slots that Lua grants at a time, a few are kept for use within one method.
const GRANTED_SLOTS: c_int = ffi::LUA_MINSTACK - 3;

mod sealed {
    /// One of mlua's own handles. Converting any other type would lend `Lua` to unknown code.
    pub trait Handle {}

    impl Handle for mlua::Function {}
    impl Handle for mlua::RegistryKey {}
    impl Handle for mlua::Table {}
    impl<T: Handle> Handle for &T {}
}

pub enum Failure {
    /// Raised as a string, after the caller's position: `user_script:1: text`.
    Message(String),
    /// Raised as a table, `{err = text}`, which becomes an error reply as it is.
    Reply(Error),
    /// Raised as Lua's own allocations raise it.
    OutOfMemory,
}

const OUT_OF_MEMORY: &str = "not enough memory";

pub struct Stack<'call> {
    state: *mut lua_State,
    /// Or else no function is running.
    is_in_native: bool,
    arguments: c_int,
    top: Cell<c_int>,
    /// The highest index that a value may be pushed to.
    room: Cell<c_int>,
    /// The memory limit, while the allocator is without it. Zero is none.
    limit: Cell<Option<usize>>,
    call: std::marker::PhantomData<&'call Lua>,
}

/// Lua makes these texts where it can catch no error, and would end the process if they did not fit
/// in its memory. A string that exists already takes none.
pub fn reserve_error_texts(lua: &Lua) -> mlua::Result<()> {
    ["error in error handling", "C stack overflow"]
        .into_iter()
        .try_for_each(|text| lua.set_named_registry_value(text, true))
}

impl<'call> Stack<'call> {
    /// Lends the stack of a state that is not running, and empties it afterwards.
    ///
    /// # Safety
    /// `work` must change the state's stack, tables and memory limit only through the `Stack`.
    pub unsafe fn of<R>(lua: &Lua, work: impl FnOnce(&mut Stack) -> R) -> R {
        lua.exec_raw_lua(|locked| {
            // SAFETY: the state is locked, and an empty stack has the room of a new call.
            let mut stack = unsafe { Stack::new(locked.state()) };
            assert_eq!(stack.arguments, 0, "the stack is in use");
            work(&mut stack)
        })
    }

    /// # Safety
    /// `state` must belong to an mlua state that this thread has locked, and have
    /// `LUA_MINSTACK` free slots. Nothing else may use it during `'call`.
    #[inline]
    unsafe fn new(state: *mut lua_State) -> Self {
        // SAFETY: the state is alive.
        let top = unsafe { ffi::lua_gettop(state) };
        Self {
            state,
            is_in_native: false,
            arguments: top,
            top: top.into(),
            room: (top + GRANTED_SLOTS).into(),
            limit: None.into(),
            call: std::marker::PhantomData,
        }
    }

    /// What the state's owner has stored with `Lua::set_app_data`.
    pub fn app_data_mut<T: 'static>(&self) -> Option<AppDataRefMut<'call, T>> {
        self.lua().app_data_mut()
    }

    /// This is private, since through it a caller could change a table that is being read.
    #[inline]
    fn lua(&self) -> &'call Lua {
        // SAFETY: the state is mlua's, and outlives the call. There is a spare slot.
        unsafe { Lua::get_or_init_from_ptr(self.state) }
    }

    /// The value that was pushed last. The borrow is exclusive, or this could be a table's item,
    /// which leaves the stack when its holder is dropped.
    pub fn last(&mut self) -> LuaValue<'_> {
        assert!(self.top.get() > 0);
        self.value_at(self.top.get())
    }

    /// Compiles source text and pushes the function, or returns the compiler's message.
    pub fn push_compiled(&mut self, source: &[u8], name: &[u8]) -> std::result::Result<(), String> {
        /// Far below the 2 GB at which the lexer's counters overflow.
        const LONGEST_SOURCE: usize = 512 << 20;
        if source.len() > LONGEST_SOURCE {
            return Err("the source is too long".into());
        }
        if source.first() == ffi::LUA_SIGNATURE.first() {
            return Err("attempt to load a binary chunk (mode is 't')".into());
        }
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        let name = CString::new(name).expect("it was cut at the first zero");
        self.claim().map_err(|_| OUT_OF_MEMORY)?;
        self.restore_limit();
        // SAFETY: the compiler catches its own errors, and pushes one value either way.
        let status = unsafe {
            ffi::luaL_loadbuffer(self.state, source.as_ptr().cast(), source.len(), name.as_ptr())
        };
        if status == ffi::LUA_OK {
            return Ok(());
        }
        let message = String::from_utf8_lossy(&self.last().text().unwrap_or_default()).into_owned();
        self.pop(1);
        Err(message)
    }

    /// The first value is an error handler, the second a function, and the rest its arguments. Calls
    /// it, and leaves its result or its error as the last value. Returns whether it ended well.
    pub fn call(&mut self) -> bool {
        assert!(self.arguments == 0 && self.top.get() >= 2);
        self.restore_limit();
        // SAFETY: the call is protected, and puts one value in the function's place.
        let status = unsafe { ffi::lua_pcall(self.state, self.top.replace(2) - 2, 1, 1) };
        status == ffi::LUA_OK
    }

    /// Pushes what one of mlua's handles stands for. Not for use in a coroutine.
    pub fn push_handle(&mut self, handle: impl IntoLua + sealed::Handle) -> Result {
        self.lift_limit();
        self.claim()?;
        self.lua().exec_raw_lua(|locked| {
            assert_eq!(locked.state(), self.state);
            // SAFETY: the slot is claimed, and the spare ones cover mlua's further need.
            unsafe { locked.push(handle) }.expect("a handle is pushed as it is");
        });
        Ok(())
    }

    /// Counts a value that is about to be pushed, and returns its index.
    #[inline]
    fn claim(&self) -> Result<c_int> {
        if self.top.get() >= self.room.get() {
            self.make_room()?;
        }
        self.top.set(self.top.get() + 1);
        Ok(self.top.get())
    }

    #[cold]
    fn make_room(&self) -> Result {
        // A coroutine keeps the stack that it has grown, so that counts.
        if self.is_in_native {
            self.allocate(0)?;
        }
        self.lift_limit();
        // SAFETY: with the limit lifted, this raises no error.
        if unsafe { ffi::lua_checkstack(self.state, ffi::LUA_MINSTACK) } == 0 {
            return Err("stack overflow".into());
        }
        self.room.set(self.top.get() + GRANTED_SLOTS);
        Ok(())
    }

    #[inline]
    fn pop(&self, count: c_int) {
        self.set_top(self.top.get() - count);
    }

    #[inline]
    fn set_top(&self, top: c_int) {
        self.top.set(top);
        // SAFETY: callers drop only values that nothing borrows, and stay within the room.
        unsafe { ffi::lua_settop(self.state, top) }
    }

    /// Comes before whatever allocates about this much for the script.
    #[inline]
    fn allocate(&self, bytes: usize) -> Result {
        let limit = self.lift_limit();
        // SAFETY: this only reads a count.
        let used = unsafe { ffi::lua_gc(self.state, ffi::LUA_GCCOUNT, 0) as usize } << 10;
        if limit > 0 && used + bytes > limit { Err(Failure::OutOfMemory) } else { Ok(()) }
    }

    /// Comes before whatever allocates at all. Returns the limit.
    #[inline]
    fn lift_limit(&self) -> usize {
        self.limit.get().unwrap_or_else(|| {
            let limit = self.set_limit(0);
            self.limit.set(Some(limit));
            limit
        })
    }

    #[inline]
    fn restore_limit(&self) {
        if let Some(limit) = self.limit.take() {
            self.set_limit(limit);
        }
    }

    fn set_limit(&self, limit: usize) -> usize {
        self.lua().set_memory_limit(limit).expect("the allocator is mlua's")
    }
}

impl Drop for Stack<'_> {
    #[inline]
    fn drop(&mut self) {
        self.restore_limit();
        if !self.is_in_native {
            self.set_top(self.arguments);
        }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::Message(message.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Reply(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Message(message) => format!("ERR {message}").into(),
            Failure::Reply(error) => error,
            Failure::OutOfMemory => format!("ERR {OUT_OF_MEMORY}").into(),
        }
    }
}
