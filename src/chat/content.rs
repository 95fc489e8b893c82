//! The blocks that messages are made of.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

/// One block of a message. Signatures are a vendor's own data, replayed untouched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Content {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text_signature: Option<String>,
    },
    Image(Image),
    Thinking {
        thinking: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        thinking_signature: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        redacted: bool,
    },
    ToolCall(ToolCall),
    /// A kind of block that a later writer added. It stays in the session file and is never sent.
    #[serde(other)]
    Unknown,
}

/// A PNG, JPEG, GIF or WebP image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Base64.
    pub data: String,
    pub mime_type: String,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Always an object; an empty one when `malformed` is set.
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thought_signature: Option<String>,
    /// Why the arguments did not arrive whole. Such a call must not run.
    #[serde(skip)]
    pub malformed: Option<String>,
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), text_signature: None }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn as_image(&self) -> Option<&Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }
}

/// The text blocks, one after another on lines of their own.
pub fn text_of(content: &[Content]) -> Cow<'_, str> {
    match content.iter().filter_map(Content::as_text).collect::<Vec<_>>()[..] {
        [only] => only.into(),
        ref several => several.join("\n").into(),
    }
}

/// Deserialises content that is written either as a list of blocks or as a bare string.
pub fn blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Content>, D::Error> {
    struct Blocks;

    impl<'de> de::Visitor<'de> for Blocks {
        type Value = Vec<Content>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("text, or a list of content blocks")
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            Ok(vec![Content::text(text)])
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            let mut content = Vec::deserialize(de::value::SeqAccessDeserializer::new(list))?;
            content.shrink_to_fit();
            Ok(content)
        }
    }

    deserializer.deserialize_any(Blocks)
}
