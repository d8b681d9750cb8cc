//! The worst moments: expiring, saving and growing.

mod expiry;
mod growth;
mod saving;

use crate::settings::Settings;

const SECTION: &str = "Tails";

pub fn run(settings: &Settings) {
    expiry::run(settings);
    saving::run(settings);
    growth::run(settings);
}
