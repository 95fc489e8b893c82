//! Seeded inputs.

use std::{fmt::Write, path::Path};

use fastrand::Rng;
use serde_json::json;

use crate::trial::Trial;

const WORDS: [&str; 12] =
    ["order", "basket", "price", "customer", "refund", "stock", "invoice", "coupon", "ship", "tax", "total", "item"];

pub fn prose(random: &mut Rng, words: usize) -> String {
    (0..words).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

/// About 60 bytes a line.
pub fn code(random: &mut Rng, lines: usize) -> String {
    let mut line = |_| {
        let [a, b, c, d] = [(); 4].map(|()| prose(random, 1));
        format!("    {a}_{} = {b}.get(\"{c}\", default=[{d}])  # {d} {a}\n", random.u16(..))
    };
    (0..lines).map(&mut line).collect()
}

impl Trial {
    /// Writes a session of rounds of four entries: a question, a call, its result of `lines` lines, and an answer. The
    /// last answer ends in "the end".
    pub fn session(&mut self, path: &Path, rounds: usize, lines: usize) -> String {
        let when = "2026-01-01T00:00:00.000Z";
        let id = uuid::Uuid::now_v7().to_string();
        let header = json!({"type": "session", "version": 3, "id": id, "timestamp": when, "cwd": self.sandbox.project});
        let (mut file, mut count, random) = (format!("{header}\n"), 0u32, &mut self.random);
        let free = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
        let usage = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": free});
        let answer = |block, stop| {
            json!({"role": "assistant", "api": "openai-completions", "provider": "mock", "model": "m", "usage": usage,
                "content": [block], "stopReason": stop})
        };
        let text = |text: String| json!({"type": "text", "text": text});
        for round in 0..rounds {
            let (call, end) = (format!("old_{round}"), if round + 1 == rounds { "the end" } else { "" });
            let said = format!("{}\n\n```python\n{}```\n\n{end}", prose(random, lines / 2), code(random, lines / 5));
            let messages = [
                json!({"role": "user", "content": [text(prose(random, 12))]}),
                answer(
                    json!({"type": "toolCall", "id": call, "name": "read", "arguments": {"path": "a.py"}}),
                    "toolUse",
                ),
                json!({"role": "toolResult", "toolCallId": call, "toolName": "read", "isError": false,
                    "content": [text(code(random, lines))]}),
                answer(text(said), "stop"),
            ];
            for mut message in messages {
                message["timestamp"] = 0.into();
                let (id, parent) = (format!("{count:08x}"), count.checked_sub(1).map(|parent| format!("{parent:08x}")));
                let entry =
                    json!({"type": "message", "id": id, "parentId": parent, "timestamp": when, "message": message});
                writeln!(file, "{entry}").unwrap();
                count += 1;
            }
        }
        self.sandbox.put(path, file).display().to_string()
    }

    /// A session of about 20 MB.
    pub fn long_session(&mut self) -> String {
        self.session(&self.sandbox.root.join("long.jsonl"), self.scaled(2800), 80)
    }

    /// Thirty extensions, each with a tool and a guard, in each of the languages named.
    pub fn extensions(&self, languages: &[&str]) {
        let sources = [
            (
                "lua",
                "pi.register_tool { name = 'NAME', description = 'Echo', execute = function() return 'a' end }\n\
                pi.on('tool_call', function(event) return { block = event.toolName == 'NAME' } end)",
            ),
            (
                "rhai",
                "pi::register_tool(#{ name: \"NAME\", description: \"Echo\", execute: || \"a\" });\n\
                pi::on(\"tool_call\", |event| #{ block: event.toolName == \"NAME\" });",
            ),
            (
                "ts",
                "export default (pi) => { pi.registerTool({ name: 'NAME', label: 'NAME', description: 'Echo', \
                parameters: { type: 'object', properties: {} }, execute: async () => ({ content: [] }) });\n\
                pi.on('tool_call', (event) => ({ block: event.toolName === 'NAME' })) }",
            ),
        ];
        for (language, source) in sources.into_iter().filter(|(language, _)| languages.contains(language)) {
            for name in (0..self.scaled(30)).map(|number| format!("tool{number}")) {
                self.sandbox.put_agent(&format!("extensions/{name}.{language}"), source.replace("NAME", &name));
            }
        }
    }

    /// Source files of `lines` lines, a hundred to a folder.
    pub fn tree(&mut self, files: usize, lines: usize) {
        for number in 0..self.scaled(files) {
            let path = format!("src/part{}/{}_{number}.py", number / 100, prose(&mut self.random, 1));
            self.sandbox.put(path, code(&mut self.random, lines));
        }
    }
}
