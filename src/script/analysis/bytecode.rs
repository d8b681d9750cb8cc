//! Reads what `lua_dump` writes in Lua 5.1: this machine's byte order, and its sizes of numbers.
//!
//! ```text
//! dump         header: 12, function
//! function     name, two lines, upvalues: 1, parameters: 1, is vararg: 1, registers: 1,
//!              instructions, constants, functions, lines, locals, names of upvalues
//! instruction  from the top: B: 9 bits, C: 9, A: 8, opcode: 6
//! ```

use bytes::Buf;

const HEADER_BYTES: usize = 12;

pub mod opcode {
    pub const MOVE: u8 = 0;
    pub const LOADK: u8 = 1;
    pub const LOADBOOL: u8 = 2;
    pub const LOADNIL: u8 = 3;
    pub const GETGLOBAL: u8 = 5;
    pub const GETTABLE: u8 = 6;
    pub const SETGLOBAL: u8 = 7;
    pub const SETTABLE: u8 = 9;
    pub const NEWTABLE: u8 = 10;
    pub const SELF: u8 = 11;
    /// The arithmetic on two operands lies from here to `POW`.
    pub const ADD: u8 = 12;
    pub const POW: u8 = 17;
    pub const UNM: u8 = 18;
    pub const NOT: u8 = 19;
    pub const LEN: u8 = 20;
    pub const CONCAT: u8 = 21;
    pub const JMP: u8 = 22;
    pub const EQ: u8 = 23;
    pub const LT: u8 = 24;
    pub const LE: u8 = 25;
    pub const TEST: u8 = 26;
    pub const TESTSET: u8 = 27;
    pub const CALL: u8 = 28;
    pub const TAILCALL: u8 = 29;
    pub const RETURN: u8 = 30;
    pub const SETLIST: u8 = 34;
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub opcode: u8,
    pub a: usize,
    pub b: usize,
    pub c: usize,
}

impl Instruction {
    /// An operand from this on is a constant's number plus this, and below it a register's.
    pub const FIRST_CONSTANT: usize = 256;

    fn new(word: u32) -> Self {
        let field = |shift: u32, bits: u32| (word >> shift) as usize % (1 << bits);
        Self { opcode: field(0, 6) as u8, a: field(6, 8), c: field(14, 9), b: field(23, 9) }
    }

    /// B and C as one number, which is a constant's.
    pub fn bx(self) -> usize {
        self.b << 9 | self.c
    }

    /// How many instructions a jump skips. `None` if it goes backwards.
    pub fn forward_jump(self) -> Option<usize> {
        self.bx().checked_sub((1 << 17) - 1)
    }
}

/// A compiled function.
pub struct Prototype<'a> {
    pub registers: usize,
    pub code: Vec<Instruction>,
    /// `None` for one that is no string.
    pub constants: Vec<Option<&'a [u8]>>,
    pub functions: Vec<Self>,
}

impl<'a> Prototype<'a> {
    /// `None` also for a table constructor of over 25,000 items, which puts data among the code.
    pub fn read(dump: &'a [u8]) -> Option<Self> {
        Self::take(&mut dump.get(HEADER_BYTES..)?)
    }

    pub fn string(&self, constant: usize) -> Option<&'a [u8]> {
        *self.constants.get(constant)?
    }

    /// Lua nests functions at most 200 deep.
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        take_string(rest)?;
        let registers = usize::from(*rest.split_off(..12)?.last()?);
        let code = take_list(rest, |rest| rest.try_get_u32_ne().ok().map(Instruction::new))?;
        let (constants, functions) =
            (take_list(rest, take_constant)?, take_list(rest, Self::take)?);
        take_list(rest, |rest| rest.split_off(..4))?;
        take_list(rest, |rest| take_string(rest).and_then(|_| rest.split_off(..8)))?;
        take_list(rest, take_string)?;
        let has_data = code.iter().any(|it| it.opcode == opcode::SETLIST && it.c == 0);
        (!has_data).then_some(Self { registers, code, constants, functions })
    }
}

fn take_list<'a, T>(
    rest: &mut &'a [u8],
    take: impl Fn(&mut &'a [u8]) -> Option<T>,
) -> Option<Vec<T>> {
    (0..rest.try_get_u32_ne().ok()?).map(|_| take(rest)).collect()
}

/// Its length counts a NUL at its end, unless it is absent.
fn take_string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = rest.try_get_uint_ne(size_of::<usize>()).ok()? as usize;
    rest.split_off(..len)?.get(..len.saturating_sub(1))
}

fn take_constant<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let bytes = match rest.try_get_u8().ok()?.into() {
        mlua::ffi::LUA_TSTRING => return take_string(rest).map(Some),
        mlua::ffi::LUA_TNUMBER => size_of::<f64>(),
        mlua::ffi::LUA_TBOOLEAN => 1,
        _ => 0,
    };
    rest.split_off(..bytes).map(|_| None)
}
