//! Ruddle
#![allow(dead_code, unused_imports)]
mod clock;
mod config;
mod glob;
mod number;
mod resp;
#[cfg(test)]
mod testing;
mod types;
