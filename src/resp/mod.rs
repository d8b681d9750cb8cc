//! Redis's wire protocol: requests in, replies out.

mod error;
mod large;
mod output;
mod parser;
mod reply;
mod request;
#[cfg(test)]
mod tests;
pub mod words;

pub use error::{Error, Result};
pub use large::LargeRequest;
pub use output::Output;
pub use parser::{Limits, RequestBuffer};
pub use reply::{Protocol, Reply};
pub use request::{OwnedRequest, Request, RequestBuilder};
