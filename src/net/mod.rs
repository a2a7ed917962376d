//! HTTP, server-sent events, and reaching a server of our own.

mod http;
mod server;
pub mod sse;
mod tls;

pub use http::{Http, MAX_REDIRECTS, read_json_body, read_up_to};
pub use server::Server;
pub use tls::Trust;
