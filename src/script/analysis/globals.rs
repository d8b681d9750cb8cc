//! Whether a script can be trusted with the real tables of the globals and the libraries.
//!
//! Lua 5.1 has no read-only tables, so the sandbox shows each through an empty one, and every
//! `bit.band` costs two lookups that fail. A script that can never hold such a table needs no guard.

use super::bytecode::opcode::{GETGLOBAL, GETTABLE, LOADK, SETGLOBAL};
use super::bytecode::{Instruction, Prototype};

/// What a global name stands for.
#[derive(Clone, Copy)]
pub enum Global {
    /// A value that does no harm in a script's hands, such as a function.
    Harmless,
    /// A table that all scripts share.
    Library,
}

/// Whether the function sets no global, names only those that `known` has, and does nothing with a
/// library but read one field.
pub fn only_reads_globals(function: &Prototype, known: &impl Fn(&[u8]) -> Option<Global>) -> bool {
    let is_harmless = |(at, instruction): (usize, &Instruction)| match instruction.opcode {
        SETGLOBAL => false,
        GETGLOBAL => match function.string(instruction.bx()).and_then(known) {
            Some(Global::Harmless) => true,
            Some(Global::Library) => is_replaced_by_field(instruction.a, &function.code[at + 1..]),
            None => false,
        },
        _ => true,
    };
    function.code.iter().enumerate().all(is_harmless)
        && function.functions.iter().all(|inner| only_reads_globals(inner, known))
}

/// Whether the code begins by overwriting the table in `register` with one of its own fields.
fn is_replaced_by_field(register: usize, code: &[Instruction]) -> bool {
    match *code {
        [Instruction { opcode: GETTABLE, a, b, .. }, ..] => a == register && b == register,
        // Past the 256th constant, the field's name goes through a register.
        [Instruction { opcode: LOADK, .. }, Instruction { opcode: GETTABLE, a, b, .. }, ..] => {
            a == register && b == register
        }
        _ => false,
    }
}
