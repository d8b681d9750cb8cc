//! Reads directives from the environment: `RUDDLE_MAXMEMORY=256mb`, or `RUDDLE_REQUIREPASS_FILE=path`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::reader::{ConfigError, LINE_DIRECTIVES, Reader, lines, split_line};
use super::settings::{Directive, DirectiveTable};

/// The variables that concern Ruddle.
#[derive(Default)]
pub struct Environment {
    /// From `RUDDLE_DEFAULT_*`, which the file overrides. An image changes a default with these.
    pub(super) defaults: Vec<Variable>,
    /// These override the file.
    pub(super) overrides: Vec<Variable>,
    /// The names of variables that begin as ours do, but name no directive.
    strangers: Vec<String>,
}

pub(super) struct Variable {
    name: String,
    directive: &'static str,
    /// The directive's value, or with `is_path` the file that holds it.
    value: OsString,
    is_path: bool,
}

impl Environment {
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        directives: DirectiveTable,
    ) -> Self {
        let mut environment = Self::default();
        for (name, value) in BTreeMap::from_iter(variables) {
            let name = name.to_string_lossy().into_owned();
            let Some(rest) = name.strip_prefix("RUDDLE_") else { continue };
            if is_service_link(&name, &value) {
                continue;
            }
            let (rest, layer) = match rest.strip_prefix("DEFAULT_") {
                Some(rest) => (rest, &mut environment.defaults),
                None => (rest, &mut environment.overrides),
            };
            // `RUDDLE_TLS_KEY_FILE` is a directive itself.
            let plain = directive_named(rest, directives).map(|directive| (directive, false));
            match plain
                .or_else(|| Some((directive_named(rest.strip_suffix("_FILE")?, directives)?, true)))
            {
                Some((directive, is_path)) => {
                    layer.push(Variable { name, directive, value, is_path })
                }
                None => environment.strangers.push(name),
            }
        }
        environment
    }

    pub(super) fn overrides(&self, directive: &str) -> bool {
        self.overrides.iter().any(|variable| variable.directive == directive)
    }

    /// A misspelt variable would otherwise go unnoticed.
    pub fn log_strangers(&self) {
        for name in &self.strangers {
            tracing::warn!("Ignoring {}, which names no directive", name.escape_default());
        }
    }
}

/// For a service called `ruddle` or `ruddle-metrics`, Kubernetes sets `RUDDLE_SERVICE_HOST`,
/// `RUDDLE_PORT=tcp://…`, `RUDDLE_METRICS_PORT_9121_TCP_ADDR` and more of the kind.
fn is_service_link(name: &str, value: &OsString) -> bool {
    let is_url = |scheme: &&str| value.as_bytes().starts_with(scheme.as_bytes());
    let names_a_port = |(_, rest): (_, &str)| rest.starts_with(|c: char| c.is_ascii_digit());
    name.contains("_SERVICE_")
        || name.rsplit_once("_PORT_").is_some_and(names_a_port)
        || (name.ends_with("_PORT") && ["tcp://", "udp://", "sctp://"].iter().any(is_url))
}

fn directive_named(in_capitals: &str, directives: DirectiveTable) -> Option<&'static str> {
    let name = in_capitals.to_ascii_lowercase().replace('_', "-");
    let in_table = directives.named(name.as_bytes()).map(Directive::name);
    in_table.or_else(|| LINE_DIRECTIVES.into_iter().find(|&known| known == name))
}

impl Reader {
    pub(super) fn read_variables(&mut self, variables: &[Variable]) -> Result<(), ConfigError> {
        for variable in variables {
            let failure = |problem| ConfigError { place: variable.name.clone(), problem };
            let is_rival = |other: &&Variable| {
                other.directive == variable.directive && other.name != variable.name
            };
            if let Some(rival) = variables.iter().find(is_rival) {
                return Err(failure(format!("{} is set too; keep only one of them", rival.name)));
            }
            self.read_variable(variable).map_err(failure)?;
        }
        Ok(())
    }

    fn read_variable(&mut self, variable: &Variable) -> Result<(), String> {
        let (name, text) = (variable.directive, variable.text()?);
        match self.config.directives.named(name.as_bytes()) {
            // An unset shell variable must not leave the server open.
            Some(directive) if directive.is_secret() && text.is_empty() => {
                Err(format!("'{name}': it needs a value"))
            }
            // Past the reader, for which `save` adds to the points before it.
            Some(directive) => {
                self.has_read_save &= name != "save";
                self.config.set(directive, &text).map_err(|why| format!("'{name}': {why}"))?;
                if variable.is_path {
                    let value = self.config.get(directive).to_vec();
                    self.config.file_secrets.values.push((name, value));
                }
                Ok(())
            }
            None if name == "include" => self.read_directive(name.as_bytes(), &[text]),
            None => lines(&text).try_for_each(|line| match &split_line(line)?[..] {
                [] => Ok(()),
                words => {
                    if variable.is_path && name == "user" {
                        self.config.file_secrets.users.push(words[0].clone());
                    }
                    self.read_directive(name.as_bytes(), words)
                }
            }),
        }
    }
}

impl Variable {
    fn text(&self) -> Result<Vec<u8>, String> {
        if !self.is_path {
            return Ok(self.value.as_bytes().into());
        }
        let path = Path::new(&self.value);
        let mut text = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        while text.pop_if(|byte| b"\r\n".contains(byte)).is_some() {}
        Ok(text)
    }
}
