//! Models, and how to talk to them.
//!
//! [`Models`] knows which models exist and holds the credentials. A history goes through [`Repair`], which makes it
//! valid for one model, and [`Encoder`], which writes it in that model's wire API; [`Models::send`] then makes one
//! attempt. Both steps remember their work, so a turn costs what is new.

mod answer;
mod auth;
mod aws;
mod catalog;
mod complete;
mod declared;
mod encode;
mod failure;
mod frames;
mod http;
mod local;
mod login;
mod model;
mod models;
mod repair;
mod scripted;
mod secret;
mod select;
mod send;
#[cfg(test)]
pub mod tests;
mod vendor;
mod wire;

pub use auth::Origin;
pub use catalog::refresh as refresh_catalog;
pub use complete::Step;
pub use encode::{Body, Encoder, Request};
pub use failure::Failure;
pub use http::{Http, cause, parse_url};
pub use login::Account;
pub use model::Model;
pub use models::{Memory, Models};
pub use repair::Repair;
pub use select::Choice;
pub use send::{Call, Outcome, Progress};
pub use wire::is_plain;

use serde_json::Value;

/// Reads a vendor's JSON, in which whatever is absent or null counts as empty.
trait Json {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn count(&self) -> u64;

    fn filled(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.is_empty())
    }
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }
}
