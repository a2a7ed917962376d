//! `fetch_webpage` and `free_search`.

mod download;
mod engines;
mod fetch;
mod html;
mod page;
mod search;

pub use download::{download, look_up, parse_url, reach};
pub use fetch::{FetchWebpage, USUAL_CHARS};
pub use search::{FreeSearch, USUAL_RESULTS};
