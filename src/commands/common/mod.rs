//! The parts of handlers that several families share.

pub mod lifetime;
pub mod modules;
pub mod popping;
pub mod range;
pub mod scan;
