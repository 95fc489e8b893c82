//! The strings in a tool call's arguments, read while the JSON is still arriving. Each byte is looked at once.

use serde_json::Value;

#[derive(Default)]
pub struct Partial {
    /// The last key, at any depth.
    key: String,
    after_colon: bool,
    string: Option<Role>,
    /// The escape so far, from its backslash.
    escape: String,
}

#[derive(Clone, Copy)]
enum Role {
    Key,
    Value,
}

impl Partial {
    /// Adds to `args`, an object that holds the newest string for each key. Nesting is not kept.
    pub fn feed(&mut self, mut json: &str, args: &mut Value) {
        while let Some(char) = json.chars().next() {
            let mut taken = char.len_utf8();
            match (self.string, char) {
                (None, '"') if self.after_colon => {
                    (self.string, self.after_colon) = (Some(Role::Value), false);
                    args[&self.key] = "".into();
                }
                (None, '"') => (self.string, self.key) = (Some(Role::Key), String::new()),
                (None, _) if char.is_whitespace() => {}
                (None, _) => self.after_colon = char == ':',
                (Some(role), _) if char == '\\' || !self.escape.is_empty() => {
                    self.escape.push(char);
                    if let Some(text) = self.unescape() {
                        self.escape.clear();
                        self.add(role, &text, args);
                    }
                }
                (Some(_), '"') => self.string = None,
                (Some(role), _) => {
                    taken = memchr::memchr2(b'"', b'\\', json.as_bytes()).unwrap_or(json.len());
                    self.add(role, &json[..taken], args);
                }
            }
            json = &json[taken..];
        }
    }

    /// `None` until the escape is whole. The first half of a surrogate pair waits for the second.
    fn unescape(&self) -> Option<String> {
        let length = match self.escape.as_bytes() {
            [_, b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
            [_, b'u', ..] => 6,
            _ => 2,
        };
        let read = || serde_json::from_str(&format!("\"{}\"", self.escape)).unwrap_or_default();
        (self.escape.len() >= length).then(read)
    }

    fn add(&mut self, role: Role, text: &str, args: &mut Value) {
        match (role, args.get_mut(&self.key)) {
            (Role::Key, _) => self.key += text,
            (Role::Value, Some(Value::String(value))) => *value += text,
            (Role::Value, _) => {}
        }
    }
}
