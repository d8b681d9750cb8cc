//! The libraries that FUNCTION LOAD has loaded.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use mlua::Table;

use super::engine::{Compiled, Engine, Invocation, Outcome, Style};
use super::host::{Host, ScriptRun};
use super::stack::{self, LuaValue, Stack};
use super::{ScriptFlags, api, sandbox, shebang};
use crate::resp::{Error, Reply, Request, Result};

const LONGEST_LOAD: Duration = Duration::from_millis(500);
const NOT_FOUND: Error = Error::new("ERR Function not found");

pub struct Function {
    pub name: Vec<u8>,
    pub description: Option<Vec<u8>>,
    pub flags: ScriptFlags,
    callback: Compiled,
}

pub struct Library {
    pub source: Vec<u8>,
    /// By name in lower case.
    pub functions: BTreeMap<Vec<u8>, Function>,
}

#[derive(Default)]
pub struct Functions {
    /// Made at the first use, with the globals that a library sees while it loads.
    engine: Option<(Engine, Table)>,
    pub libraries: BTreeMap<Vec<u8>, Library>,
    /// From a function's name in lower case to its library's.
    owners: ahash::HashMap<Vec<u8>, Vec<u8>>,
}

/// The functions that the loading library has registered so far.
#[derive(Default)]
struct Registered(BTreeMap<Vec<u8>, Function>);

impl Functions {
    pub fn len(&self) -> usize {
        self.owners.len()
    }

    pub fn used_memory(&self) -> usize {
        self.engine.as_ref().map_or(0, |(engine, _)| engine.sandbox.lua.used_memory())
    }

    pub fn collect_garbage(&self) {
        self.engine.iter().for_each(|(engine, _)| engine.collect_garbage());
    }

    /// Loads a library whole, or changes nothing. Returns its name.
    pub fn load(&mut self, source: &[u8], replaces: bool, memory_limit: usize) -> Result<Vec<u8>> {
        let (name, _) = shebang::of_library(source)?;
        if self.libraries.contains_key(&name) && !replaces {
            return Err(Error::quoting("ERR Library '", &name, "' already exists"));
        }
        self.load_all(&[source], replaces, memory_limit).map(|()| name)
    }

    /// Loads all the libraries, or changes nothing.
    pub fn load_all(
        &mut self,
        sources: &[impl AsRef<[u8]>],
        replaces: bool,
        memory_limit: usize,
    ) -> Result {
        let mut loaded = BTreeMap::new();
        for source in sources.iter().map(AsRef::as_ref) {
            let (name, code) = shebang::of_library(source)?;
            if loaded.contains_key(&name) || (self.libraries.contains_key(&name) && !replaces) {
                return Err(Error::quoting("ERR Library ", &name, " already exists"));
            }
            let functions = self.compile(code, memory_limit)?;
            loaded.insert(name, Library { source: source.into(), functions });
        }
        let mut owners = ahash::HashMap::default();
        for (name, library) in &loaded {
            for (key, function) in &library.functions {
                let stays = |owner| !loaded.contains_key::<Vec<u8>>(owner);
                if owners.insert(key.clone(), name.clone()).is_some()
                    || self.owners.get(key).is_some_and(stays)
                {
                    return Err(Error::quoting("ERR Function ", &function.name, " already exists"));
                }
            }
        }
        loaded.keys().for_each(|name| _ = self.delete(name));
        self.owners.extend(owners);
        self.libraries.extend(loaded);
        Ok(())
    }

    fn compile(&mut self, code: &[u8], memory_limit: usize) -> Result<BTreeMap<Vec<u8>, Function>> {
        let (engine, loading_globals) = match &mut self.engine {
            Some(engine) => engine,
            none => none.insert(start_engine()?),
        };
        engine.limit_memory(memory_limit)?;
        let functions = register(engine, loading_globals, code)?;
        if functions.is_empty() {
            Err(Error::new("ERR No functions registered"))
        } else {
            Ok(functions)
        }
    }

    /// The code of each library.
    pub fn sources(&self) -> impl Iterator<Item = &[u8]> {
        self.libraries.values().map(|library| &*library.source)
    }

    /// Says whether there was such a library.
    pub fn delete(&mut self, name: &[u8]) -> bool {
        let Some(library) = self.libraries.remove(name) else { return false };
        library.functions.into_keys().for_each(|key| drop(self.owners.remove(&key)));
        self.engine.iter().for_each(|(engine, _)| engine.forget_dropped());
        true
    }

    pub fn find(&self, name: &[u8]) -> Result<&Function> {
        let key = name.to_ascii_lowercase();
        self.owners
            .get(&key)
            .and_then(|owner| self.libraries.get(owner)?.functions.get(&key))
            .ok_or(NOT_FOUND)
    }

    pub fn run<'w>(
        &self,
        function: &Function,
        invocation: Invocation<impl ExactSizeIterator<Item = &'w [u8]>>,
    ) -> Result<Outcome> {
        self.engine.as_ref().ok_or(NOT_FOUND)?.0.run(&function.name, &function.callback, invocation)
    }
}

fn start_engine() -> Result<(Engine, Table)> {
    let engine = Engine::new(Style::Function)?;
    let (sandbox, lua) = (&engine.sandbox, &engine.sandbox.lua);
    let api = api::basics(lua)?;
    api.raw_set("register_function", stack::function(lua, register_function)?)?;
    let api = sandbox.seal_strictly(&api)?;
    let loading_globals =
        sandbox.seal_strictly(&lua.create_table_from([("redis", &api), ("server", &api)])?)?;
    Ok((engine, loading_globals))
}

/// Runs a library's code. Its functions keep the global table that they were compiled with, so
/// for the duration that table reads from other contents.
fn register(
    engine: &Engine,
    loading_globals: &Table,
    code: &[u8],
) -> Result<BTreeMap<Vec<u8>, Function>> {
    let lua = &engine.sandbox.lua;
    let chunk = Compiled::from(sandbox::compile(
        lua,
        code,
        Style::Function.chunk_name(),
        "ERR Error compiling function",
    )?);
    let redirection = lua.globals().metatable().expect("the globals are sealed");
    redirection.raw_set("__index", loading_globals)?;
    lua.set_app_data(Registered::default());
    let outcome = engine.call(
        &mut ScriptRun::new(&mut Loading(Instant::now())),
        &chunk,
        None::<[std::iter::Empty<_>; 2]>,
        |_, _| Ok(()),
    );
    let Registered(functions) = lua.remove_app_data().unwrap_or_default();
    redirection.raw_set("__index", &engine.sandbox.globals)?;
    outcome?
        .map(|()| functions)
        .map_err(|error| Error::quoting("ERR Error registering functions: ", error.text(), ""))
}

/// The host of a library that began to load at this time. It can reach no command.
struct Loading(Instant);

impl Host for Loading {
    fn call(&mut self, _: Request, reply: &mut Reply) {
        reply.error(&Error::new("ERR A library cannot call commands while it loads"));
    }

    fn may_call(&mut self, _: Request) -> Result<bool> {
        Ok(false)
    }

    fn set_destinations(&mut self, _: crate::journal::Destinations) {}

    fn check_interrupt(&mut self) -> Result {
        if self.0.elapsed() > LONGEST_LOAD {
            Err(Error::new("ERR FUNCTION LOAD timeout"))
        } else {
            Ok(())
        }
    }
}

fn register_function(stack: &mut Stack) -> stack::Result {
    let mut registered = stack.app_data_mut::<Registered>().ok_or(Error::new(
        "ERR redis.register_function can only be called on FUNCTION LOAD command",
    ))?;
    let function =
        match (stack.count(), stack.argument(1)) {
            (1, LuaValue::Table(named)) => from_named_arguments(named)?,
            (1, _) => return Err(Error::new(
                "ERR calling redis.register_function with a single argument is only applicable to \
                 Lua table (representing named arguments).",
            )
            .into()),
            (2, name) => Function {
                name: text(name, "ERR first argument to redis.register_function must be a string")?,
                callback: function(
                    stack.argument(2),
                    "ERR second argument to redis.register_function must be a function",
                )?,
                description: None,
                flags: ScriptFlags::empty(),
            },
            _ => {
                return Err(
                    Error::new("ERR wrong number of arguments to redis.register_function").into()
                );
            }
        };
    shebang::check_name(&function.name)?;
    match registered.0.insert(function.name.to_ascii_lowercase(), function) {
        Some(_) => Err(Error::new("ERR Function already exists in the library").into()),
        None => Ok(()),
    }
}

fn from_named_arguments(named: stack::Table) -> Result<Function> {
    let (mut name, mut description, mut callback, mut flags) =
        (None, None, None, ScriptFlags::empty());
    let mut pairs = named.pairs()?;
    while let Some((key, value)) = pairs.next() {
        let key =
            text(key, "ERR named argument key given to redis.register_function is not a string")?;
        match &*key.to_ascii_lowercase() {
            b"function_name" => {
                name = Some(text(
                    value,
                    "ERR function_name argument given to redis.register_function must be a string",
                )?)
            }
            b"description" => {
                description = Some(text(
                    value,
                    "ERR description argument given to redis.register_function must be a string",
                )?)
            }
            b"callback" => {
                callback = Some(function(
                    value,
                    "ERR callback argument given to redis.register_function must be a function",
                )?)
            }
            b"flags" => flags = flags_in(value)?,
            _ => return Err(Error::new("ERR unknown argument given to redis.register_function")),
        }
    }
    let name =
        name.ok_or(Error::new("ERR redis.register_function must get a function name argument"))?;
    let callback =
        callback.ok_or(Error::new("ERR redis.register_function must get a callback argument"))?;
    Ok(Function { name, description, flags, callback })
}

fn flags_in(list: LuaValue) -> Result<ScriptFlags> {
    let LuaValue::Table(list) = list else {
        return Err(Error::new(
            "ERR flags argument to redis.register_function must be a table representing function \
             flags",
        ));
    };
    let flag = |place| {
        let name = list.item(place)?.value().text().unwrap_or_default().to_ascii_lowercase();
        ScriptFlags::named(&name).ok_or(Error::new("ERR unknown flag given"))
    };
    (1..=list.items_before_nil()?).map(flag).collect()
}

fn text(value: LuaValue, error: &'static str) -> Result<Vec<u8>> {
    Ok(value.text().ok_or(Error::new(error))?.into_owned())
}

fn function(value: LuaValue, error: &'static str) -> Result<Compiled> {
    if let LuaValue::Function(function) = value {
        Ok(function.keep::<mlua::RegistryKey>()?.into())
    } else {
        Err(Error::new(error))
    }
}
