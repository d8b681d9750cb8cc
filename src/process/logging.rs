//! The log, in the shape that tools built for Redis parse:
//! `4242:M 25 Dec 2026 17:40:18.536 * Ready to accept connections tcp`.
//! `log-format` offers Valkey's two other shapes.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::watch;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use crate::config::Config;

pub fn start(settings: watch::Receiver<Arc<Config>>) -> io::Result<()> {
    let config = settings.borrow().clone();
    let path = config.log_file.as_ref().map(|path| config.dir.join(path));
    if let Some(path) = &path {
        open(path).map_err(|error| {
            io::Error::other(format!("Can't open the log file {}: {error}", path.display()))
        })?;
    }
    // The file is opened for each line, so that it can be rotated without a signal.
    let writer = move || -> Box<dyn Write> {
        match path.as_deref().map(open) {
            Some(Ok(file)) => Box::new(file),
            _ => Box::new(io::stdout()),
        }
    };
    let lines = Lines(settings.clone());
    let is_wanted = dynamic_filter_fn(move |line, _| {
        settings.borrow().log_level.is_some_and(|least| *line.level() <= least)
    });
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(Level::TRACE)
        .log_internal_errors(false)
        .event_format(lines)
        .with_writer(writer);
    tracing::subscriber::set_global_default(subscriber.finish().with(is_wanted))
        .map_err(io::Error::other)
}

fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o644).open(path)
}

/// Formats each line as the settings of the moment say.
struct Lines(watch::Receiver<Arc<Config>>);

impl<S, N> FormatEvent<S, N> for Lines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut line: Writer,
        event: &Event,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let (config, pid) = (self.0.borrow().clone(), std::process::id());
        let (format, pattern) =
            (config.diagnostics.log_format, config.diagnostics.log_timestamp_pattern);
        let time = jiff::ZonedDateTime::now().strftime(pattern).to_string();
        let (letter, role) =
            if config.replication.primary.is_some() { ('S', "replica") } else { ('M', "primary") };
        let (mark, level) = match *event.metadata().level() {
            Level::TRACE => ('.', "debug"),
            Level::DEBUG => ('-', "info"),
            Level::INFO => ('*', "notice"),
            _ => ('#', "warning"),
        };
        // JSON and logfmt quote alike. Control characters are escaped below, for every format.
        let quoted = format!("\"{}\"", message.replace('\\', r"\\").replace('"', "\\\""));
        let text = if format.is_json() {
            format!(
                "{{\"pid\":{pid},\"role\":\"{role}\",\"timestamp\":\"{time}\",\
                 \"level\":\"{level}\",\"message\":{quoted}}}"
            )
        } else if format.is_logfmt() {
            format!("pid={pid} role={role} timestamp=\"{time}\" level={level} message={quoted}")
        } else {
            format!("{pid}:{letter} {time} {mark} {message}")
        };
        write_as_one_line(&mut line, &text)
    }
}

/// Escapes, as JSON does, all that a reader could take for the end of a line and a terminal for a
/// command. Otherwise a message that quotes a client could pass for a further line of the log.
fn write_as_one_line(line: &mut Writer, text: &str) -> fmt::Result {
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => write!(line, "{}", character.escape_default())?,
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                write!(line, "\\u{:04x}", u32::from(character))?
            }
            _ => line.write_char(character)?,
        }
    }
    writeln!(line)
}
