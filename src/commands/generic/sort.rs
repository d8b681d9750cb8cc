//! Not built yet.

use crate::commands::prelude::*;

pub fn commands() -> Vec<Command> {
    Vec::new()
}
