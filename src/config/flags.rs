//! Reads redis-server's command line: `[FILE | -] [--directive value...]...`. It also
//! takes `--directive=value`.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use super::reader::{ConfigError, Reader, split_line};
use super::{Directive, DirectiveTable, Environment, PasswordRank};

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
        let mut is_default_user_redeclared = self.has_just_declared(b"default");
        self.begin_overriding();
        let on_command_line = |problem| ConfigError { place: "command line".into(), problem };
        let flags = group_flags(arguments, self.config.directives).map_err(on_command_line)?;
        for flag in &flags {
            self.read_directive(&flag.name, &flag.values).map_err(on_command_line)?;
        }
        is_default_user_redeclared |= self.has_just_declared(b"default");
        self.config.has_secret_flag =
            flags.iter().any(|flag| flag.is_secret(self.config.directives));

        // Any file that Redis has rewritten says `user default on nopass`, which must not undo a
        // password that is given on top of it. A flag goes no further, since with Redis the
        // clients of such a set-up use the declared password. CONFIG REWRITE leaves a password from
        // a `_FILE` variable out of the declaration, so that one must get back in.
        let is_in_variable = environment.overrides("requirepass");
        let is_on_top = is_in_variable
            || flags.iter().any(|flag| flag.name.eq_ignore_ascii_case(b"requirepass"))
            || self.config.file_secrets.holds(&self.config.password);
        self.config.acl.password_rank = if is_in_variable && !is_default_user_redeclared {
            PasswordRank::AboveDeclaration
        } else if is_on_top {
            PasswordRank::AboveNopass
        } else {
            PasswordRank::BelowDeclaration
        };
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
    /// `text` follows the dashes. It may hold the value too: `maxmemory 96mb` or `maxmemory=96mb`.
    fn parse(text: &[u8], directives: DirectiveTable) -> Result<Self, String> {
        let name_len = text.iter().position(|byte| *byte == b'=' || byte.is_ascii_whitespace());
        let (name, [b'=', value @ ..]) = text.split_at(name_len.unwrap_or(text.len())) else {
            let mut words = split_line(text)?.into_iter();
            return Ok(Self { name: words.next().unwrap_or_default(), values: words.collect() });
        };
        let flag = Self { name: name.into(), values: vec![value.into()] };
        // An unset shell variable must not leave the server open.
        if value.is_empty() && flag.is_secret(directives) {
            return Err(format!("'{}': it needs a value", name.escape_ascii()));
        }
        Ok(flag)
    }

    fn is_secret(&self, directives: DirectiveTable) -> bool {
        self.name.eq_ignore_ascii_case(b"user")
            || directives.named(&self.name).is_some_and(Directive::is_secret)
    }

    /// A bare `--save` means `--save ""`.
    fn may_stand_alone(&self) -> bool {
        self.name.eq_ignore_ascii_case(b"save")
    }
}

fn group_flags(arguments: &[OsString], directives: DirectiveTable) -> Result<Vec<Flag>, String> {
    let mut flags: Vec<Flag> = Vec::new();
    for argument in arguments.iter().map(|argument| argument.as_bytes()) {
        // A flag's first value may begin with dashes, as a password can.
        let is_owed_value =
            flags.last().is_some_and(|flag| flag.values.is_empty() && !flag.may_stand_alone());
        match (argument.strip_prefix(b"--"), flags.last_mut()) {
            (Some(flag), _) if !is_owed_value => flags.push(Flag::parse(flag, directives)?),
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
