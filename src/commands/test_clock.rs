//! CLOCK, which Redis lacks: it lets a test skip the wait for a TTL or a time-out.

use std::time::Duration;

use crate::engine::prelude::*;
use crate::engine::{ClockChange, LATEST_TIME, change_clock};

pub fn command() -> Command {
    let flags = ADMIN | NOSCRIPT | NO_MULTI | IGNORES_PAUSE;
    let subcommands = vec![
        Command::new("clock|freeze", 2, flags, |call| change(call, ClockChange::Freeze))
            .since("8.8.0")
            .summary("Stops the clock."),
        Command::new("clock|advance", 3, flags, advance)
            .since("8.8.0")
            .syntax("milliseconds:int")
            .summary("Moves the clock forward, and waits for all that falls due."),
        Command::new("clock|resume", 2, flags, |call| change(call, ClockChange::Resume))
            .since("8.8.0")
            .summary("Lets the clock run on from what it shows."),
        Command::new("clock|set", 3, flags, set)
            .since("8.8.0")
            .syntax("unix-time-milliseconds:int")
            .summary("Moves the clock to a time, forward or back."),
        Command::new("clock|reset", 2, flags, |call| change(call, ClockChange::Reset))
            .since("8.8.0")
            .summary("Returns to the system's clock."),
        Command::help("clock|help", "8.8.0"),
    ];
    Command::container("clock", subcommands).since("8.8.0").summary("Controls time, for tests.")
}

fn advance(call: &mut Call) -> Result {
    let millis = call.args.integer_in(0..=i64::MAX)?;
    change(call, ClockChange::Advance(Duration::from_millis(millis as u64)))
}

fn set(call: &mut Call) -> Result {
    let time = call.args.integer_in(0..=LATEST_TIME)?;
    change(call, ClockChange::Set(time))
}

fn change(call: &mut Call, change: ClockChange) -> Result {
    if !call.txn.config().extras.clock_command.admits(call.session.client.endpoint.is_local) {
        return Err(Error::new(
            "ERR CLOCK is only for tests, and needs the server to start with \
             'enable-clock-command yes', or 'local' for clients on the same machine",
        ));
    }
    // Deferred, so that the client's next command reads the clock afresh.
    let (instance, mut reply) = (call.instance.shared(), Reply::new(call.reply.protocol));
    call.defer(async move {
        change_clock(&instance, change).await?;
        reply.ok();
        Ok(reply)
    })
}
