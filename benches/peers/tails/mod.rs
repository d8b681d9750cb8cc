//! The worst moments: expiring, saving, growing and fragmenting.

mod expiry;
mod growth;
mod saving;
mod shifting;

use crate::settings::Settings;

const SECTION: &str = "Tails";

pub fn run(settings: &Settings) {
    expiry::run(settings);
    saving::run(settings);
    growth::run(settings);
    shifting::run(settings);
}
