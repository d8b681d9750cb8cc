//! Reads redis-server's command line: `[FILE | -] [--directive value...]...`.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use super::Environment;
use super::reader::{ConfigError, Reader, split_line};

impl Reader {
    /// Reads the file that the arguments name, then standard input if the first or the last is `-`,
    /// then the environment, then the flags.
    pub fn read_flags(
        &mut self,
        mut arguments: &[OsString],
        environment: &Environment,
    ) -> Result<(), ConfigError> {
        self.read_variables(&environment.defaults)?;
        self.begin_overriding();
        if let [file, rest @ ..] = arguments
            && !file.as_bytes().starts_with(b"-")
        {
            self.read_file(Path::new(file))?;
            self.config.file = path::absolute(file).ok();
            arguments = rest;
        }
        match arguments {
            [dash, rest @ ..] | [rest @ .., dash] if dash == "-" => {
                self.read_standard_input()?;
                arguments = rest;
            }
            _ => {}
        }
        self.begin_overriding();
        self.read_variables(&environment.overrides)?;
        self.begin_overriding();
        let on_command_line = |problem| ConfigError { place: "command line".into(), problem };
        for flag in group_flags(arguments).map_err(on_command_line)? {
            self.read_directive(&flag.name, &flag.values).map_err(on_command_line)?;
        }
        Ok(())
    }

    fn read_standard_input(&mut self) -> Result<(), ConfigError> {
        const SOURCE: &str = "standard input";
        let mut text = Vec::new();
        match std::io::stdin().read_to_end(&mut text) {
            Ok(_) => self.read_text(SOURCE, &text),
            Err(error) => Err(ConfigError { place: SOURCE.into(), problem: error.to_string() }),
        }
    }
}

struct Flag {
    name: Vec<u8>,
    values: Vec<Vec<u8>>,
}

impl Flag {
    /// A bare `--save` means `--save ""`.
    fn may_stand_alone(&self) -> bool {
        self.name.eq_ignore_ascii_case(b"save")
    }
}

fn group_flags(arguments: &[OsString]) -> Result<Vec<Flag>, String> {
    let mut flags: Vec<Flag> = Vec::new();
    for argument in arguments.iter().map(|argument| argument.as_bytes()) {
        // A flag's first value may begin with dashes, as a password can.
        let is_owed_value =
            flags.last().is_some_and(|flag| flag.values.is_empty() && !flag.may_stand_alone());
        match (argument.strip_prefix(b"--"), flags.last_mut()) {
            (Some(flag), _) if !is_owed_value => {
                // One argument may hold both name and value: "--maxmemory 96mb".
                let mut words = split_line(flag)?.into_iter();
                flags
                    .push(Flag { name: words.next().unwrap_or_default(), values: words.collect() });
            }
            (_, Some(flag)) => flag.values.push(argument.into()),
            (_, None) => {
                return Err(format!(
                    "expected a --directive, but found '{}'",
                    argument.escape_ascii()
                ));
            }
        }
    }
    for flag in flags.iter_mut().filter(|flag| flag.values.is_empty() && flag.may_stand_alone()) {
        flag.values.push(Vec::new());
    }
    Ok(flags)
}
