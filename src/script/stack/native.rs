//! Lua functions written in Rust.
//!
//! Each is a C closure whose upvalues are the Rust function, and the state of its library.

use std::any::TypeId;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};

use mlua::Lua;
use mlua::ffi::{self, lua_Debug, lua_State};

use super::{Failure, NewTable, OUT_OF_MEMORY, Result, Stack};
use crate::script::host::ScriptRun;

pub type Native = fn(&mut Stack) -> Result;
pub type Functions = &'static [(&'static str, Native)];

/// A userdata. It is `Copy` within, and so needs no finalizer.
#[repr(C)]
struct LibraryState<S> {
    kind: TypeId,
    state: Cell<S>,
}

/// A function that belongs to no library.
pub fn function(lua: &Lua, native: Native) -> Result<mlua::Function> {
    let work = |stack: &mut Stack| {
        stack.push_nil()?;
        let no_state = stack.top.get();
        stack.push_native(native, no_state)?;
        stack.keep_last()
    };
    // SAFETY: `work` uses only the stack.
    unsafe { Stack::of(lua, work) }
}

/// The table that `push` pushes.
pub fn library(lua: &Lua, push: Native) -> Result<mlua::Table> {
    // SAFETY: `push` is a plain function, which is handed only the stack.
    unsafe { Stack::of(lua, |stack| push(stack).and_then(|()| stack.keep_last())) }
}

impl<'call> Stack<'call> {
    /// Pushes a table of functions, which share a [state](Self::state).
    pub fn push_library<S: Copy + Send + 'static>(
        &mut self,
        functions: Functions,
        state: S,
    ) -> Result<NewTable> {
        const { assert!(align_of::<LibraryState<S>>() <= align_of::<f64>()) };
        self.allocate(size_of::<LibraryState<S>>())?;
        let shared = self.claim()?;
        let state = LibraryState { kind: TypeId::of::<S>(), state: Cell::new(state) };
        // SAFETY: the slot is claimed, the limit is lifted, and Lua aligns a userdata for a double.
        unsafe {
            let memory = ffi::lua_newuserdata(self.state, size_of_val(&state));
            memory.cast::<LibraryState<S>>().write(state);
        }
        let mut table = self.push_table(0, functions.len())?;
        for &(name, native) in functions {
            table.set(self, name, |stack| stack.push_native(native, shared))?;
        }
        // SAFETY: the table takes the place of the userdata, which nothing borrows.
        unsafe { ffi::lua_replace(self.state, shared) };
        self.top.set(shared);
        Ok(NewTable::at(shared))
    }

    /// The state of the running function's library.
    pub fn state<S: Copy + 'static>(&self) -> &'call Cell<S> {
        assert!(self.is_in_native, "only a function has a library");
        // SAFETY: upvalue 2 is nil or a `LibraryState`, which lives as long as the running function.
        // It begins with its kind, whichever that is.
        unsafe {
            let memory = ffi::lua_touserdata(self.state, ffi::lua_upvalueindex(2));
            assert_eq!(memory.cast::<TypeId>().as_ref(), Some(&TypeId::of::<S>()));
            &(*memory.cast::<LibraryState<S>>()).state
        }
    }

    /// The current line of the innermost function from the chunk with this name.
    pub fn line_in(&self, chunk_name: &str) -> Option<usize> {
        let frames = (1..).map_while(|level| self.frame(level, c"Sl"));
        let mut own = frames.filter(|frame| {
            // SAFETY: `S` has set the source, which the function on the call stack keeps alive.
            unsafe { CStr::from_ptr(frame.source) }.to_bytes() == chunk_name.as_bytes()
        });
        own.find_map(|frame| frame.currentline.try_into().ok())
    }

    /// The running function's name where it was called, and whether that was as a method.
    pub(super) fn called_as(&self) -> Option<(String, bool)> {
        let frame = self.frame(0, c"n").filter(|frame| !frame.name.is_null())?;
        // SAFETY: `n` has set both, and the caller keeps them alive.
        let (name, kind) = unsafe { (CStr::from_ptr(frame.name), CStr::from_ptr(frame.namewhat)) };
        Some((name.to_string_lossy().into_owned(), kind == c"method"))
    }

    fn frame(&self, level: c_int, wanted: &CStr) -> Option<lua_Debug> {
        // SAFETY: zeros are a valid `lua_Debug`. The options in use allocate and push nothing.
        unsafe {
            let mut frame = std::mem::zeroed();
            let exists = ffi::lua_getstack(self.state, level, &mut frame) != 0
                && ffi::lua_getinfo(self.state, wanted.as_ptr(), &mut frame) != 0;
            exists.then_some(frame)
        }
    }

    fn push_native(&mut self, native: Native, library_state: c_int) -> Result {
        self.allocate(0)?;
        self.claim()?;
        // SAFETY: the upvalues take the claimed slot and a spare one, and are what `enter` expects.
        unsafe {
            ffi::lua_pushlightuserdata(self.state, native as *mut c_void);
            ffi::lua_pushvalue(self.state, library_state);
            ffi::lua_pushcclosure(self.state, enter, 2);
        }
        Ok(())
    }

    /// Leaves only the value to raise.
    #[cold]
    fn fail(self, failure: Failure) {
        let bytes = match &failure {
            Failure::Message(message) => message.len(),
            Failure::Reply(error) => error.text().len(),
            Failure::OutOfMemory => 0,
        };
        let failure = self.allocate(bytes).err().unwrap_or(failure);
        self.set_top(0);
        let state = self.state;
        // SAFETY: the limit is lifted, and the stack is empty.
        unsafe {
            let push = |text: &[u8]| ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len());
            match failure {
                Failure::Message(message) => {
                    ffi::luaL_where(state, 1);
                    push(message.as_bytes());
                    ffi::lua_concat(state, 2);
                }
                Failure::Reply(error) => {
                    ffi::lua_createtable(state, 0, 1);
                    push(error.text());
                    ffi::lua_setfield(state, 1, c"err".as_ptr());
                }
                Failure::OutOfMemory => push(OUT_OF_MEMORY.as_bytes()),
            }
        }
    }
}

unsafe extern "C-unwind" fn enter(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this as the closure that `push_native` made. By the time that the error is
    // raised, no value with a destructor is left.
    unsafe { run(state).unwrap_or_else(|| ffi::lua_error(state)) }
}

/// Returns the number of results, or leaves an error on the stack.
///
/// # Safety
/// `state` must have just entered a closure that `push_native` made.
#[inline]
unsafe fn run(state: *mut lua_State) -> Option<c_int> {
    // SAFETY: a new call has its free slots, and upvalue 1 was a `Native`.
    let (mut stack, native) = unsafe {
        let pointer = ffi::lua_touserdata(state, ffi::lua_upvalueindex(1));
        (Stack::new(state), std::mem::transmute::<*mut c_void, Native>(pointer))
    };
    stack.is_in_native = true;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| native(&mut stack)));
    match outcome.unwrap_or_else(|panic| ScriptRun::lend(|_| panic::resume_unwind(panic))) {
        Ok(()) => Some(stack.pushed() as c_int),
        Err(failure) => {
            stack.fail(failure);
            None
        }
    }
}

impl ScriptRun<'_> {
    /// [`Self::with_current`], for a function that a script has called.
    #[inline]
    pub fn lend<R>(work: impl FnOnce(&mut ScriptRun) -> Result<R>) -> Result<R> {
        Self::with_current(work).unwrap_or_else(|| Err("the script cannot go on".into()))
    }
}
