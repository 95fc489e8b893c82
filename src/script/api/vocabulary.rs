//! The data that many functions and events share.

use super::Area;

pub const AREA: Area = Area {
    title: "Data types",
    doc: "These have the names and fields of Pi's JSON, as `--mode json` and session files show them.",
    functions: &[],
    types: types! {
        /// One block of a message.
        Open "pi.Content" {
            "type": r#""text"|"image"|"thinking"|"toolCall"|"unknown""#,
            "text?": "string",
            "thinking?": "string",
            "data?": "string" => "An image, in Base64.",
            "mimeType?": "string",
            "id?": "string" => "A tool call's.",
            "name?": "string",
            "arguments?": "table<string, any>",
        };
        Alias "pi.Role" (
            "\"user\"|\"assistant\"|\"toolResult\"|\"custom\"|\"bashExecution\"|\
             \"compactionSummary\"|\"branchSummary\"|\"system\"|\"unknown\""
        );
        /// Which fields it has depends on its role.
        Open "pi.Message" {
            "role": "pi.Role",
            "content?": "pi.Blocks",
            "timestamp?": "integer",
            "provider?": "string",
            "model?": "string",
            "usage?": "pi.Usage",
            "stopReason?": "string",
            "errorMessage?": "string",
            "toolCallId?": "string",
            "toolName?": "string",
            "isError?": "boolean",
            "details?": "any",
            "customType?": "string",
            "display?": "boolean",
            "command?": "string",
            "output?": "string",
            "exitCode?": "integer",
            "summary?": "string",
        };
        /// The host always gives a list. A script may also give a string.
        Alias "pi.Blocks" ("pi.Content[]|string");
        Record "pi.CustomMessage" {
            "content": "pi.Blocks",
            "customType?": "string" => "The script's name by default. It chooses the renderer.",
            "display?": "boolean"
                => "Whether the user sees it: by default yes from `send_message`, and no from a hook.",
            "details?": "any" => "For renderers; never sent.",
        };
        Record "pi.ToolOutput" {
            "content?": "pi.Blocks" => "For the model.",
            "details?": "any" => "For renderers and scripts; stored, and never sent.",
            "isError?": "boolean",
            "usage?": "pi.Usage",
            "text?": "string" => "Stands for `content`, if that is left out.",
        };
        Alias "pi.EntryType" (
            "\"message\"|\"custom\"|\"custom_message\"|\"compaction\"|\"branch_summary\"|\"context_edit\"|\
             \"label\"|\"session_info\"|\"model_change\"|\"thinking_level_change\"|\"usage\""
        );
        /// One line of a session. Which fields it has depends on its type.
        Open "pi.Entry" {
            "type": "pi.EntryType",
            "id?": "string",
            "parentId?": "string",
            "timestamp?": "string",
            "message?": "pi.Message",
            "customType?": "string",
            "data?": "any",
            "content?": "pi.Blocks",
            "summary?": "string",
            "details?": "any",
            "targetId?": "string",
        };
        /// Tokens, and their cost in US dollars.
        Record "pi.Usage" {
            "input?": "integer",
            "output?": "integer",
            "cacheRead?": "integer",
            "cacheWrite?": "integer",
            "totalTokens?": "integer",
            "cost?": "table<string, number>" => "By the same names, and `total`.",
        };
        Open "pi.Model" {
            "id": "string",
            "name": "string",
            "provider": "string",
            "api": "string",
            "baseUrl": "string",
            "reasoning": "boolean",
            "input": r#"("text"|"image")[]"#,
            "contextWindow": "integer",
            "maxTokens": "integer",
            "cost": "{ input: number, output: number, cacheRead: number, cacheWrite: number }"
                => "US dollars for a million tokens.",
        };
        Alias "pi.ThinkingLevel" (r#""off"|"minimal"|"low"|"medium"|"high"|"xhigh"|"max""#);
        /// History, divided for a compaction.
        Open "pi.Preparation" {
            "messagesToSummarize": "pi.Message[]",
            "previousSummary?": "string",
            "previousDetails?": "any",
            "firstKeptEntryId?": "string",
            "isSplitTurn": "boolean",
            "tokensBefore": "integer",
            "settings": "pi.SummarySettings",
        };
        Open "pi.SummarySettings" {
            "model?": "string" => "The `compaction.model` setting.",
            "reserveTokens": "integer",
            "keepRecentTokens": "integer",
        };
        /// A summary, and the history that it stands in for. `summary` alone is a whole answer.
        Record "pi.Compaction" {
            "summary": "string",
            "firstKeptEntryId?": "string" => "From a hook, the prepared cut by default.",
            "details?": "any",
            "tokensBefore?": "integer",
            "estimatedTokensAfter?": "integer",
            "usage?": "pi.Usage",
            "owner?": "string",
        };
        /// The branch that is about to be left.
        Open "pi.TreePreparation" {
            "targetId": "string",
            "oldLeafId?": "string",
            "commonAncestorId?": "string",
            "userWantsSummary": "boolean",
            "messagesToSummarize": "pi.Message[]" => "Empty unless a summary is wanted.",
            "entriesToSummarize": "pi.Entry[]",
            "customInstructions?": "string",
            "label?": "string",
            "settings": "pi.SummarySettings",
        };
        Record "pi.BranchSummary" { "summary": "string", "details?": "any", "usage?": "pi.Usage" };
    },
};
