//! A plain, blocking client of Ruddle, Redis or Valkey.

mod connection;
mod info;
mod url;
mod value;

pub use connection::{Connection, request};
pub use info::{Fields, Info};
pub use url::{Login, Url, host_and_port};
pub use value::Value;
