//! The log, in the shape that tools built for Redis parse:
//! `4242:M 25 Dec 2026 17:40:18.536 * Ready to accept connections tcp`.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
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
    let is_wanted = dynamic_filter_fn(move |line, _| {
        settings.borrow().log_level.is_some_and(|least| *line.level() <= least)
    });
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(Level::TRACE)
        .log_internal_errors(false)
        .event_format(RedisLine)
        .with_writer(writer);
    tracing::subscriber::set_global_default(subscriber.finish().with(is_wanted))
        .map_err(io::Error::other)
}

fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

struct RedisLine;

impl<S, N> FormatEvent<S, N> for RedisLine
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
        let mark = match *event.metadata().level() {
            Level::TRACE => '.',
            Level::DEBUG => '-',
            Level::INFO => '*',
            _ => '#',
        };
        write!(
            line,
            "{}:M {} {mark} ",
            std::process::id(),
            jiff::ZonedDateTime::now().strftime("%d %b %Y %H:%M:%S%.3f")
        )?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
