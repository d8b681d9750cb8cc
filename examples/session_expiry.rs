//! Checks a one-hour session against an embedded server, without waiting an hour.
//!
//! Run it with `cargo run --example session_expiry`.

use std::error::Error;
use std::time::{Duration, Instant};

use redis::TypedCommands;

const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Box<dyn Error>> {
    let started = Instant::now();
    let server = ruddle::Server::start()?;
    println!("{} started in {:.1?}", server.url(), started.elapsed());

    let mut redis = redis::Client::open(server.url())?.get_connection()?;
    server.freeze_clock();
    redis.set_ex("session:42", "ada", 3600)?;

    let started = Instant::now();
    server.advance_clock(59 * MINUTE);
    assert_eq!(redis.get("session:42")?.as_deref(), Some("ada"));
    server.advance_clock(MINUTE);
    assert_eq!(redis.get("session:42")?, None);
    println!("the session's hour passed in {:.1?}", started.elapsed());
    Ok(())
}
