//! The built-in providers, which are the lines of data/vendors.txt.

use crate::chat::Object;

#[derive(Clone, Copy)]
pub(super) struct Vendor {
    pub id: &'static str,
    pub name: &'static str,
    pub api: &'static str,
    pub base_url: &'static str,
    keys: &'static str,
    pub default_model: &'static str,
    compat: &'static str,
}

impl Vendor {
    pub fn all() -> impl Iterator<Item = Self> {
        include_str!("../../data/vendors.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
            let mut fields = line.split('|').map(str::trim);
            let [id, name, api, base_url, keys, default_model, compat] = [(); 7].map(|()| fields.next().unwrap_or(""));
            Self { id, name, api, base_url, keys, default_model, compat }
        })
    }

    /// The vendor that an address in models.json belongs to, whose quirks then apply.
    pub fn at(url: &str) -> Option<Self> {
        Self::all().find(|vendor| !vendor.is_local() && vendor.base_url.split('/').nth(2) == url.split('/').nth(2))
    }

    /// The variables that may hold its key, the usual one first.
    pub fn key_variables(self) -> impl Iterator<Item = &'static str> {
        self.keys.split(' ')
    }

    pub fn is_local(self) -> bool {
        self.default_model.is_empty()
    }

    pub fn compat(self) -> Object {
        serde_json::from_str(self.compat).unwrap_or_default()
    }
}
