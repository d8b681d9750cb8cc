//! Whether memory comes back when keys go, and stays level while they change.

use super::{SECTION, growth};
use crate::data::{self, DataSet, MILLION, key};
use crate::load::{Draw, Load, Request};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::system::{Cores, resident_bytes};

const CAPTION: &str = "Growth of the resident set: over that of the empty server, ten rounds' \
                       time after the last key has gone; or over 20 rounds' time of full load, \
                       after 5 to warm up.";

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    for (name, cores) in [
        ("Left after FLUSHALL of 2M keys", Cores::Server),
        ("Left after FLUSHALL of 2M keys, on two cores", Cores::Both),
    ] {
        table.measure(name, Unit::Bytes, |settings| left_after_flush(settings, cores));
    }
    table.measure("Left after 1M keys expire", Unit::Bytes, left_after_expiry);
    table.measure("Growth while refreshing 100k TTLs", Unit::Bytes, |settings| {
        growth_under(settings, |_, draw| format!("EXPIRE {} {}", key(draw.item()), lifetime(draw)))
    });
    table.measure("Growth while setting and deleting keys with TTLs", Unit::Bytes, |settings| {
        growth_under(settings, |index, draw| {
            // Beyond the keys that stay.
            let item = 50 * MILLION + index / 2;
            match index % 2 {
                0 => format!("{} EX {}", data::string(item), lifetime(draw)),
                _ => format!("DEL {}", key(item)),
            }
        })
    });
}

fn left_after_flush(settings: &Settings, cores: Cores) -> [f64; 3] {
    let servers = servers::start_on(cores, settings, "");
    growth(settings, &servers, || {
        for server in &servers {
            DataSet::scaled(settings, 2 * MILLION, data::string).fill(server);
        }
        servers.iter().for_each(|server| server.client().expect("FLUSHALL", "OK"));
        settings.let_settle();
    })
}

fn left_after_expiry(settings: &Settings) -> [f64; 3] {
    // Long enough that all are there at once.
    let data = DataSet::scaled(settings, MILLION, |item| format!("{} EX 4", data::string(item)));
    servers::each_alone(settings, "", |server| {
        settings.let_settle();
        let (before, mut client) = (resident_bytes(server), server.client());
        data.fill(server);
        servers::wait_until("the keys have expired", || client.ask("DBSIZE").integer() == 0);
        std::thread::sleep(settings.round * 10);
        resident_bytes(server) - before
    })
}

fn growth_under(settings: &Settings, request: Request) -> [f64; 3] {
    let data = DataSet::scaled(settings, 100_000, data::expiring_string);
    let load = Load { is_zero_a_miss: true, ..Load::prepare(request, data.items, 64) };
    servers::each_alone(settings, "", |server| {
        data.fill(server);
        let [warm, soaked] = [5, 20].map(|rounds| {
            load.run_for(server, settings.round * rounds).flawless();
            resident_bytes(server)
        });
        soaked - warm
    })
}

/// In seconds. It varies, so that a deadline moves both ways, and outlasts the run.
fn lifetime(draw: &mut Draw) -> u32 {
    draw.rng.u32(3600..7200)
}
