//! How late a subscriber hears that a key has expired, when few of many keys are due.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::SECTION;
use crate::data::{self, DataSet, MILLION, VALUE};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::support::wire::Value;

const CAPTION: &str =
    "From a key's deadline until a subscriber has the event, among 1M long-lived keys.";
const EVENTS: u32 = 100;
/// Time to set all the deadlines before the first is due.
const LEAD: Duration = Duration::from_millis(500);
/// It shares no factor with the period of a likely timer.
const SPACING: Duration = Duration::from_millis(13);
const PATIENCE: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let name = "Lateness of the 99th of 100 expiry events";
    table.measure(name, Unit::SecondsUpTo(PATIENCE), |settings| {
        servers::each_alone(settings, "--notify-keyspace-events Ex", |server| {
            DataSet::scaled(settings, MILLION, data::expiring_string).fill(server);
            let mut delays = delays(server);
            delays.sort();
            delays[98].as_secs_f64()
        })
    });
}

/// Of each event, but at most [`PATIENCE`].
fn delays(server: &Process) -> Vec<Duration> {
    let (mut subscriber, mut writer) = (server.client(), server.client());
    subscriber.expect("SUBSCRIBE __keyevent@0__:expired", r#"["subscribe"..."#);
    let first = Duration::from_millis((now() + LEAD).as_millis() as u64);
    let deadline = |event: u32| first + SPACING * event;
    for event in 0..EVENTS {
        writer.expect(&format!("SET {event} {VALUE} PXAT {}", deadline(event).as_millis()), "OK");
    }

    let mut delays = vec![PATIENCE; EVENTS as usize];
    for _ in 0..EVENTS {
        let Some(time_left) = (deadline(EVENTS) + PATIENCE).checked_sub(now()) else { break };
        subscriber.0.get_ref().set_read_timeout(Some(time_left)).unwrap();
        let Ok(message) = Value::read(&mut subscriber.0) else { break };
        let event = message.items()[2].integer() as u32;
        delays[event as usize] = now().saturating_sub(deadline(event)).min(PATIENCE);
    }
    delays
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}
