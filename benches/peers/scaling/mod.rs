//! What more threads gain, and what more keys cost.

mod keys;
mod threads;

use crate::data;
use crate::load::Request;
use crate::settings::Settings;

const SECTION: &str = "Scaling";
const DEPTH: usize = 64;
const COMMANDS: [(&str, Request); 2] =
    [("GET", |_, draw| data::get(draw.item())), ("SET", |_, draw| data::string(draw.item()))];

pub fn run(settings: &Settings) {
    threads::run(settings);
    keys::run(settings);
}
