//! Token counts without a tokenizer: each byte costs by its class, and so does the start of each run of one class.
//!
//! The weights are a least-squares fit to OpenAI's o200k vocabulary; docs/prompts.md has the errors.

use serde_json::Value;

use crate::chat::{Content, Message, ToolSpec};

/// What vendors add around each message, call and declaration.
const FRAMING: u64 = 4;
/// A screenshot after resizing. Vendors charge from about 800 to 1,600.
const IMAGE: u64 = 1200;

/// A longer text is judged by this many evenly spread windows, so that its cost stays flat.
const WINDOWS: usize = 64;
const WINDOW: usize = 256;

/// Hundredths of a token: for each byte of a class, and for each run of it. Beyond ASCII, a character goes by its
/// first byte.
const WEIGHTS: [(u8, u8); 14] = [
    (11, 29),  // lower case
    (27, 18),  // upper case
    (30, 192), // digits
    (3, 16),   // spaces
    (3, 93),   // line ends and tabs
    (11, 66),  // punctuation
    (0, 0),    // the later bytes of a character
    (58, 0),   // accented Latin
    (27, 0),   // Greek, Cyrillic, Hebrew, Arabic
    (38, 0),   // Indic, Thai
    (96, 0),   // symbols
    (66, 0),   // kana, CJK punctuation, Hangul
    (72, 0),   // Han
    (222, 0),  // emoji
];

const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' => 0,
            b'A'..=b'Z' => 1,
            b'0'..=b'9' => 2,
            b' ' => 3,
            b'\n' | b'\r' | b'\t' => 4,
            0..=0x7f => 5,
            0x80..=0xbf => 6,
            0xc0..=0xcd => 7,
            0xce..=0xdf => 8,
            0xe0..=0xe1 => 9,
            0xe2 | 0xee..=0xef => 10,
            0xe3 | 0xea..=0xed => 11,
            0xe4..=0xe9 => 12,
            0xf0.. => 13,
        };
        byte += 1;
    }
    classes
};

/// A byte's cost, by the class before it in the high four bits and its own in the low.
const COSTS: [u8; 256] = {
    let (mut costs, mut pair) = ([0; 256], 0);
    while pair < 256 {
        if pair % 16 < WEIGHTS.len() {
            let (each, run) = WEIGHTS[pair % 16];
            costs[pair] = if pair / 16 == pair % 16 { each } else { each + run };
        }
        pair += 1;
    }
    costs
};

pub fn text(text: &str) -> u64 {
    let bytes = text.as_bytes();
    if bytes.len() <= WINDOWS * WINDOW {
        return hundredths(b' ', bytes).div_ceil(100);
    }
    let windows = bytes.chunks_exact(bytes.len() / WINDOWS).take(WINDOWS);
    let sampled: u64 = windows.map(|chunk| hundredths(chunk[0], &chunk[1..WINDOW])).sum();
    sampled * bytes.len() as u64 / (WINDOWS * (WINDOW - 1) * 100) as u64
}

fn hundredths(before: u8, bytes: &[u8]) -> u64 {
    let class = |byte: u8| CLASSES[usize::from(byte)];
    let cost = |before: u8, own: u8| u64::from(COSTS[usize::from(before << 4 | own)]);
    let ((fours, rest), mut last, mut sum) = (bytes.as_chunks(), class(before), 0);
    for &[a, b, c, d] in fours {
        let (a, b, c, d) = (class(a), class(b), class(c), class(d));
        sum += cost(last, a) + cost(a, b) + cost(b, c) + cost(c, d);
        last = d;
    }
    rest.iter().fold(sum, |sum, byte| sum + cost(std::mem::replace(&mut last, class(*byte)), class(*byte)))
}

/// The message as a model gets it; 0 for one that is never sent.
pub fn message(message: &Message) -> u64 {
    let block = |block: &Content| match block {
        Content::Text { text: words, .. } | Content::Thinking { thinking: words, .. } => text(words),
        Content::Image(_) => IMAGE,
        Content::ToolCall(call) => FRAMING + text(&call.name) + json(&call.arguments),
        Content::Unknown => 0,
    };
    message.for_model().map_or(0, |message| FRAMING + message.content().iter().map(block).sum::<u64>())
}

pub fn tool(tool: &ToolSpec) -> u64 {
    FRAMING + text(&tool.name) + text(&tool.description) + json(&tool.parameters)
}

/// The punctuation between two items, such as `":"`, is about one token.
fn json(value: &Value) -> u64 {
    match value {
        Value::String(string) => text(string),
        Value::Array(items) => 1 + items.iter().map(|item| json(item) + 1).sum::<u64>(),
        Value::Object(fields) => 1 + fields.iter().map(|(name, field)| text(name) + json(field) + 2).sum::<u64>(),
        _ => 1,
    }
}

#[cfg(test)]
mod tests;
