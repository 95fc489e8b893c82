//! The steps in which an answer arrives.

use serde::Serialize;

use super::ToolCall;

/// One change to the block at `content_index` of an answer. It carries only what is new.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Delta {
    TextStart {
        content_index: usize,
    },
    TextDelta {
        content_index: usize,
        delta: String,
    },
    TextEnd {
        content_index: usize,
        content: String,
    },
    ThinkingStart {
        content_index: usize,
    },
    ThinkingDelta {
        content_index: usize,
        delta: String,
    },
    ThinkingEnd {
        content_index: usize,
        content: String,
    },
    ToolcallStart {
        content_index: usize,
        id: String,
        tool_name: String,
    },
    ToolcallDelta {
        content_index: usize,
        delta: String,
    },
    ToolcallEnd {
        content_index: usize,
        #[serde(serialize_with = "tagged")]
        tool_call: ToolCall,
    },
}

fn tagged<S: serde::Serializer>(call: &ToolCall, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "toolCall")]
    struct Tagged<'a> {
        #[serde(flatten)]
        call: &'a ToolCall,
    }
    Tagged { call }.serialize(serializer)
}
