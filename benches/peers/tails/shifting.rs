//! A full cache whose values change their size, which leaves the allocator half-empty pages.

use super::SECTION;
use crate::data::{encode_lines, key};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::support::wire::Client;
use crate::system::peak_resident_bytes;

const CAPTION: &str = "As a multiple of `maxmemory 256mb`, under `allkeys-lru`. Values of each size \
                       are written until they would fill the cache one and a half times.";

const LIMIT_BYTES: usize = 256 << 20;
const VALUE_BYTES: [usize; 9] = [16, 200, 3000, 20_000, 200_000, 20_000, 3000, 200, 16];
/// About what a key takes beside its value.
const KEY_BYTES: usize = 40;
const BATCH_BYTES: usize = 64 << 10;

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let name = "Peak resident size of a cache whose values go from 16 B to 200 kB and back";
    if table.wants(name) {
        let limit = settings.scaled(LIMIT_BYTES);
        let flags = format!("--maxmemory {limit} --maxmemory-policy allkeys-lru");
        let results = servers::each_alone(settings, &flags, |server| {
            let refusals = flood(server, limit);
            (peak_resident_bytes(server) / limit as f64, refusals)
        });
        table.compare(name, Unit::Factor, results.map(|(peak, _)| peak));
        let refusals = results.map(|(_, refusals)| refusals.to_string());
        table.row("Writes refused meanwhile", refusals.into_iter().chain(["-".into()]));
    }
}

/// Returns how many writes were refused.
fn flood(server: &Process, limit: usize) -> usize {
    let (mut client, mut items, mut unanswered, mut refusals) = (server.client(), 0.., 0, 0);
    for bytes in VALUE_BYTES {
        let (value, per_batch) = ("v".repeat(bytes), BATCH_BYTES.div_ceil(KEY_BYTES + bytes));
        for _ in 0..limit * 3 / 2 / (per_batch * (KEY_BYTES + bytes)) {
            let lines =
                items.by_ref().take(per_batch).map(|item| format!("SET {} {value}", key(item)));
            client.send_bytes(&encode_lines(lines));
            refusals += count_refusals(&mut client, std::mem::replace(&mut unanswered, per_batch));
        }
    }
    refusals + count_refusals(&mut client, unanswered)
}

fn count_refusals(client: &mut Client, replies: usize) -> usize {
    (0..replies).filter(|_| client.receive().is_error()).count()
}
