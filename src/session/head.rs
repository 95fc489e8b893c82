//! The little that the index reads of a line.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use super::{Kind, json};

pub(super) struct Head<'a> {
    pub id: Cow<'a, str>,
    pub parent: Option<Cow<'a, str>>,
    pub kind: Kind,
}

impl<'a> Head<'a> {
    /// Reads a message's line as far as its role, when it is laid out as Pi and we write it.
    /// The rest of the line is not looked at, and may be damaged.
    pub fn skim(line: &'a [u8]) -> Option<Self> {
        let mut rest = Cursor(line);
        let (mut name, mut id, mut parent) = (None, None, None);
        rest.skip(b"{")?;
        loop {
            match rest.key()? {
                b"type" => name = Some(rest.string()?),
                b"id" => id = Some(rest.text()?),
                b"parentId" if rest.skip(b"null").is_some() => parent = Some(None),
                b"parentId" => parent = Some(Some(rest.text()?)),
                b"timestamp" => _ = rest.string()?,
                b"message" => break,
                _ => return None,
            }
            rest.skip(b",")?;
        }
        rest.skip(b"{")?;
        rest.key().filter(|key| key == b"role")?;
        Some(Self { id: id?, parent: parent?, kind: Kind::named(name?, rest.string()?) })
    }

    /// Reads any entry, and checks that the whole line is JSON.
    pub fn parse(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stored {
            r#type: String,
            id: String,
            parent_id: Option<String>,
            #[serde(default)]
            message: Value,
        }
        let stored = json::parse::<Stored>(line).ok().filter(|stored| stored.r#type != "session")?;
        let role = stored.message["role"].as_str().unwrap_or_default();
        let kind = Kind::named(stored.r#type.as_bytes(), role.as_bytes());
        Some(Self { id: stored.id.into(), parent: stored.parent_id.map(Cow::from), kind })
    }
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn skip<const N: usize>(&mut self, token: &[u8; N]) -> Option<()> {
        self.0 = self.0.trim_ascii_start().strip_prefix(token)?;
        Some(())
    }

    /// A string without escapes.
    fn string(&mut self) -> Option<&'a [u8]> {
        self.skip(b"\"")?;
        let (string, rest) = self.0.split_at(self.0.iter().position(|byte| matches!(byte, b'"' | b'\\'))?);
        self.0 = rest.strip_prefix(b"\"")?;
        Some(string)
    }

    fn text(&mut self) -> Option<Cow<'a, str>> {
        str::from_utf8(self.string()?).ok().map(Cow::from)
    }

    fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.string()?;
        self.skip(b":").map(|()| key)
    }
}
