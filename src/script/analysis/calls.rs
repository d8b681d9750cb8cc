//! Every command that a script can call, and which of its arguments are declared keys.
//!
//! The proof follows what each register may hold through the script. It gives up on loops and on
//! functions, so one pass is enough and the script is sure to end soon. It also gives up if `KEYS`,
//! `redis` or `redis.call` goes anywhere that it cannot follow, such as into a table.

use std::collections::BTreeMap;

use super::bytecode::opcode::*;
use super::bytecode::{Instruction, Prototype};

const MOST_INSTRUCTIONS: usize = 2000;

/// These lead to no command and run no other code, and they keep nothing from one script to the
/// next, so it does not matter in which Lua state they run. `cjson` keeps its settings, and
/// `math` its random numbers.
const PURE_GLOBALS: &str = "ARGV assert bit cmsgpack error select string struct table \
                            tonumber tostring type unpack";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    Literal(&'a [u8]),
    /// An item of `KEYS`, or nil.
    Key,
    Unknown,
}

/// One `redis.call` or `redis.pcall`.
#[derive(Debug, PartialEq, Eq)]
pub struct CallSite<'a> {
    /// The command's name comes first.
    pub arguments: Vec<Argument<'a>>,
    /// Whether any number of unknown ones follow, as from `unpack(ARGV)`.
    pub has_more: bool,
}

/// What a register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held<'a> {
    Value(Argument<'a>),
    Keys,
    Redis,
    Math,
    Call,
    /// One of the four above on some paths, and something else on others.
    Uncertain,
}

const UNKNOWN: Held = Held::Value(Argument::Unknown);

impl Held<'_> {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Value(_), Self::Value(_)) => UNKNOWN,
            _ => Self::Uncertain,
        }
    }
}

/// `None` if the script is beyond this proof.
pub fn call_sites<'a>(script: &Prototype<'a>) -> Option<Vec<CallSite<'a>>> {
    if script.code.len() > MOST_INSTRUCTIONS {
        return None;
    }
    let registers = vec![UNKNOWN; script.registers];
    let mut walk =
        Walk { script, registers, open_end: 0, ahead: BTreeMap::new(), sites: Vec::new() };
    walk.go_to(0);
    // Every jump goes forward, so all the ways to an instruction have been seen before it is.
    while let Some((at, registers)) = walk.ahead.pop_first() {
        walk.registers = registers;
        walk.follow(at, *script.code.get(at)?)?;
    }
    Some(walk.sites)
}

struct Walk<'s, 'a> {
    script: &'s Prototype<'a>,
    registers: Vec<Held<'a>>,
    /// Where the results of the last call begin, which matters if it kept all of them.
    open_end: usize,
    /// The instructions that are yet to be followed, and what the registers may hold there.
    ahead: BTreeMap<usize, Vec<Held<'a>>>,
    sites: Vec<CallSite<'a>>,
}

impl<'a> Walk<'_, 'a> {
    fn follow(&mut self, at: usize, instruction: Instruction) -> Option<()> {
        let (Instruction { opcode, a, b, c }, mut next) = (instruction, at + 1);
        match opcode {
            MOVE => self.registers[a] = self.registers[b],
            LOADK => self.registers[a] = self.constant(instruction.bx()),
            LOADBOOL => (self.registers[a], next) = (UNKNOWN, next + usize::from(c != 0)),
            LOADNIL => self.registers[a..=b].fill(UNKNOWN),
            NEWTABLE => self.registers[a] = UNKNOWN,
            GETGLOBAL => self.registers[a] = global(self.script.string(instruction.bx())?)?,
            GETTABLE => self.registers[a] = field(self.registers[b], self.value(c)?)?,
            LEN if self.registers[b] == Held::Keys => self.registers[a] = UNKNOWN,
            UNM | NOT | LEN => self.compute(a, [b])?,
            ADD..=POW => self.compute(a, [b, c])?,
            CONCAT => self.compute(a, b..=c)?,
            SELF => {
                self.compute(a, [b, c])?;
                self.registers[a + 1] = UNKNOWN;
            }
            SETTABLE => self.values([a, b, c]).map(drop)?,
            SETLIST => self.values(a..if b == 0 { self.open_end } else { a + b + 1 }).map(drop)?,
            JMP => next += instruction.forward_jump()?,
            // A test skips the next instruction, or does not.
            EQ | LT | LE | TEST => self.go_to(next + 1),
            TESTSET => {
                self.go_to(next + 1);
                self.registers[a] = self.registers[b];
            }
            CALL | TAILCALL => self.call(a, b)?,
            RETURN => return Some(()),
            _ => return None,
        }
        self.go_to(next);
        Some(())
    }

    /// `width` counts the function and its arguments, or is 0 if they run on to the open end.
    fn call(&mut self, function: usize, width: usize) -> Option<()> {
        let end = if width == 0 { self.open_end } else { function + width };
        let arguments = self.values(function + 1..end)?;
        match self.registers[function] {
            Held::Call => self.sites.push(CallSite { arguments, has_more: width == 0 }),
            Held::Value(_) => {}
            _ => return None,
        }
        self.registers[function..].fill(UNKNOWN);
        self.open_end = function;
        Some(())
    }

    fn go_to(&mut self, at: usize) {
        let there = self.ahead.entry(at).or_insert_with(|| self.registers.clone());
        there.iter_mut().zip(&self.registers).for_each(|(there, &here)| *there = there.or(here));
    }

    fn compute(&mut self, result: usize, operands: impl IntoIterator<Item = usize>) -> Option<()> {
        self.values(operands).map(|_| self.registers[result] = UNKNOWN)
    }

    fn values(&self, operands: impl IntoIterator<Item = usize>) -> Option<Vec<Argument<'a>>> {
        operands.into_iter().map(|operand| self.value(operand)).collect()
    }

    /// `None` if the operand is something that the proof must not lose sight of.
    fn value(&self, operand: usize) -> Option<Argument<'a>> {
        let constant = operand.checked_sub(Instruction::FIRST_CONSTANT);
        match constant.map_or_else(|| self.registers[operand], |number| self.constant(number)) {
            Held::Value(value) => Some(value),
            _ => None,
        }
    }

    fn constant(&self, number: usize) -> Held<'a> {
        Held::Value(self.script.string(number).map_or(Argument::Unknown, Argument::Literal))
    }
}

fn global<'a>(name: &[u8]) -> Option<Held<'a>> {
    match name {
        b"math" => Some(Held::Math),
        b"KEYS" => Some(Held::Keys),
        b"redis" | b"server" => Some(Held::Redis),
        _ => PURE_GLOBALS.split(' ').any(|pure| pure.as_bytes() == name).then_some(UNKNOWN),
    }
}

fn field<'a>(table: Held, name: Argument) -> Option<Held<'a>> {
    match (table, name) {
        (Held::Keys, _) => Some(Held::Value(Argument::Key)),
        (Held::Redis, Argument::Literal(b"call" | b"pcall")) => Some(Held::Call),
        (Held::Math, Argument::Literal(b"random" | b"randomseed")) => None,
        (Held::Redis | Held::Math, Argument::Literal(_)) | (Held::Value(_), _) => Some(UNKNOWN),
        _ => None,
    }
}
