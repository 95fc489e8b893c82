//! The table of events that hooks can handle. The API reference and the type stubs are made from it.

/// A name with its LuaLS type. A name that ends in `?` may be absent.
type Fields = &'static [(&'static str, &'static str)];

pub struct EventSpec {
    pub doc: &'static str,
    /// Beside these, each event has `type`; `agent` when a child agent fired it; and `preview` in a preview.
    pub fields: Fields,
    /// The keys that a handler may return. With none, what it returns is ignored.
    pub results: Fields,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
    strum::EnumCount,
)]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    ProjectTrust,
    ResourcesDiscover,
    SessionStart,
    SessionInfoChanged,
    SessionBeforeSwitch,
    SessionBeforeFork,
    SessionBeforeCompact,
    SessionCompact,
    SessionCompactFailed,
    SessionBeforeTree,
    SessionTree,
    SessionShutdown,
    Input,
    UserBash,
    BeforeAgentStart,
    AgentStart,
    AgentEnd,
    AgentBeforeSettle,
    AgentSettled,
    TurnStart,
    TurnEnd,
    MessageStart,
    MessageUpdate,
    MessageEnd,
    Assemble,
    Context,
    BeforeProviderHeaders,
    BeforeProviderRequest,
    AfterProviderResponse,
    ProviderStreamEvent,
    ToolExecutionStart,
    ToolCall,
    ToolExecutionUpdate,
    ToolResult,
    ToolExecutionEnd,
    ModelSelect,
    ThinkingLevelSelect,
    UiPromptStart,
    UiPromptEnd,
}

const CANCEL: Fields = &[("cancel", "boolean")];
const BOUNDARY: Fields = &[("entries", "pi.Entry[]"), ("continue", "boolean")];
const COMPACT_REASON: (&str, &str) = ("reason", r#""manual"|"threshold"|"overflow""#);
const CALL_ID: (&str, &str) = ("toolCallId", "string");
const TOOL_NAME: (&str, &str) = ("toolName", "string");
const PARENT_CALL: (&str, &str) = ("parentToolCallId?", "string");

impl EventKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    #[rustfmt::skip]
    pub fn spec(self) -> EventSpec {
        let (doc, fields, results): (_, Fields, Fields) = match self {
            Self::ProjectTrust => (
                "A project's `.pi` needs a decision. The first yes or no settles it.",
                &[("cwd", "string")],
                &[("trusted", r#""yes"|"no"|"undecided""#), ("remember", "boolean")],
            ),
            Self::ResourcesDiscover => (
                "Scripts have loaded, and may name further skills, templates and themes.",
                &[("cwd", "string"), ("reason", r#""startup"|"reload""#)],
                &[("skillPaths", "string[]"), ("promptPaths", "string[]"), ("themePaths", "string[]")],
            ),
            Self::SessionStart => (
                "A session began or was opened, or this script was reloaded.",
                &[("reason", r#""startup"|"reload"|"new"|"resume"|"fork""#), ("previousSessionFile?", "string")],
                &[],
            ),
            Self::SessionInfoChanged => ("The session got another name.", &[("name?", "string")], &[]),
            Self::SessionBeforeSwitch => (
                "Another session is about to take this one's place.",
                &[("reason", r#""new"|"resume""#), ("targetSessionFile?", "string")],
                CANCEL,
            ),
            Self::SessionBeforeFork => (
                "The session is about to be forked or cloned.",
                &[("entryId?", "string"), ("position", r#""before"|"at""#)],
                CANCEL,
            ),
            Self::SessionBeforeCompact => (
                "History needs a summary. Later scripts are asked first, and the first answer is taken.",
                &[COMPACT_REASON, ("preparation", "pi.Preparation"), ("branchEntries", "pi.Entry[]"),
                  ("customInstructions?", "string"), ("willRetry", "boolean")],
                &[("cancel", "boolean"), ("compaction", "pi.Compaction")],
            ),
            Self::SessionCompact => (
                "A summary was stored.",
                &[COMPACT_REASON, ("compactionEntry", "pi.Entry"), ("fromExtension", "boolean"), ("willRetry", "boolean")],
                &[],
            ),
            Self::SessionCompactFailed => (
                "Compaction failed or was cancelled, and history is as it was.",
                &[COMPACT_REASON, ("errorMessage?", "string"), ("aborted", "boolean"), ("willRetry", "boolean")],
                &[],
            ),
            Self::SessionBeforeTree => (
                "The conversation is about to go on from another entry. Later scripts are asked first.",
                &[("preparation", "pi.TreePreparation")],
                &[("cancel", "boolean"), ("summary", "pi.BranchSummary"), ("customInstructions", "string"),
                  ("label", "string")],
            ),
            Self::SessionTree => (
                "The conversation now goes on from another entry.",
                &[("newLeafId?", "string"), ("oldLeafId?", "string"), ("summaryEntry?", "pi.Entry")],
                &[],
            ),
            Self::SessionShutdown => (
                "The session is about to close, or this script to be replaced.",
                &[("reason", r#""quit"|"reload"|"new"|"resume"|"fork""#), ("targetSessionFile?", "string")],
                &[],
            ),
            Self::Input => (
                "Text was submitted; templates and skills are not yet expanded. Returning `text` rewrites it.",
                &[("text", "string"), ("images", "pi.Content[]"), ("source", r#""interactive"|"rpc"|"extension""#),
                  ("streamingBehavior?", r#""steer"|"followUp""#)],
                &[("action", r#""continue"|"transform"|"handled""#), ("text", "string"), ("images", "pi.Content[]")],
            ),
            Self::UserBash => (
                "The user typed `!` or `!!`. Return `command` to rewrite it, or `result` to answer in its place.",
                &[("command", "string"), ("excludeFromContext", "boolean"), ("cwd", "string")],
                &[("command", "string"), ("block", "boolean"), ("reason", "string"),
                  ("result", "{ output: string, exitCode?: integer }")],
            ),
            Self::BeforeAgentStart => (
                "A run is about to begin. `message` is stored after the prompt; `systemPrompt` holds for the run.",
                &[("messageType", r#""user"|"custom""#), ("prompt?", "string"), ("images?", "pi.Content[]"),
                  ("message?", "pi.Message"), ("systemPrompt", "string")],
                &[("message", "pi.CustomMessage"), ("systemPrompt", "string")],
            ),
            Self::AgentStart => ("A run began.", &[], &[]),
            Self::AgentEnd => (
                "A run ended. A retry may follow.",
                &[("messages", "pi.Message[]"), ("willRetry", "boolean")],
                &[],
            ),
            Self::AgentBeforeSettle => (
                "The agent is about to rest. Return entries to store, and `continue` for one more request.",
                &[("entries", "pi.Entry[]"), ("continue", "boolean")],
                BOUNDARY,
            ),
            Self::AgentSettled => ("The agent has nothing more to do.", &[("aborted", "boolean")], &[]),
            Self::TurnStart => ("A request is about to be built.", &[("turnIndex", "integer")], &[]),
            Self::TurnEnd => (
                "An answer and its tool results are stored. Return entries to store, and `continue` for one more request.",
                &[("turnIndex", "integer"), ("message", "pi.Message"), ("messageEntryId", "string"),
                  ("toolResults", "pi.Message[]"), ("outcome", r#""completed"|"aborted"|"error""#),
                  ("entries", "pi.Entry[]"), ("continue", "boolean")],
                BOUNDARY,
            ),
            Self::MessageStart => ("A message of any role began.", &[("message", "pi.Message")], &[]),
            Self::MessageUpdate => (
                "A piece of the answer arrived.",
                &[("assistantMessageEvent", "table<string, any>"), ("usage", "pi.Usage")],
                &[],
            ),
            Self::MessageEnd => (
                "A message is whole, and about to be stored. Return one of the same role to replace it.",
                &[("message", "pi.Message")],
                &[("message", "pi.Message")],
            ),
            Self::Assemble => (
                "The system prompt is being laid out. Return its sections in order; a new one needs `id` and `text`.",
                &[("sections", "pi.Section[]"), ("tools", "string[]"), ("cwd", "string")],
                &[("sections", "pi.Section[]")],
            ),
            Self::Context => (
                "History is about to be sent. Return the messages to send in its place; the session keeps its own.",
                &[("messages", "pi.Message[]")],
                &[("messages", "pi.Message[]")],
            ),
            Self::BeforeProviderHeaders => (
                "A request is about to be sent. Returned headers are added, and false removes one. Keys are not shown.",
                &[("headers", "table<string, string>")],
                &[("headers", "table<string, string|false>")],
            ),
            Self::BeforeProviderRequest => (
                "The body of a request is ready, in the vendor's format. Return another to send in its place.",
                &[("payload", "table<string, any>")],
                &[("payload", "table<string, any>")],
            ),
            Self::AfterProviderResponse => (
                "The vendor answered, well or not.",
                &[("status", "integer"), ("headers", "table<string, string>")],
                &[],
            ),
            Self::ProviderStreamEvent => (
                "An event arrived, in the vendor's format.",
                &[("provider", "string"), ("api", "string"), ("model", "string"), ("data", "any")],
                &[],
            ),
            Self::ToolExecutionStart => (
                "A tool call's turn has come; the guards are next.",
                &[CALL_ID, TOOL_NAME, ("args", "table<string, any>"), PARENT_CALL],
                &[],
            ),
            Self::ToolCall => (
                "A tool is about to run. Block it, rewrite `input`, or give its `result`. An error here blocks it.",
                &[CALL_ID, TOOL_NAME, ("input", "table<string, any>"), PARENT_CALL],
                &[("block", "boolean"), ("reason", "string"), ("terminate", "boolean"),
                  ("input", "table<string, any>"), ("result", "string|pi.ToolOutput")],
            ),
            Self::ToolExecutionUpdate => (
                "A running tool has progress to show.",
                &[CALL_ID, TOOL_NAME, ("args", "table<string, any>"), ("partialResult", "pi.ToolOutput"), PARENT_CALL],
                &[],
            ),
            Self::ToolResult => (
                "A tool has run. Each field returned replaces that of its result.",
                &[CALL_ID, TOOL_NAME, ("input", "table<string, any>"), ("content", "pi.Content[]"),
                  ("details?", "any"), ("isError", "boolean"), PARENT_CALL],
                &[("content", "string|pi.Content[]"), ("details", "any"), ("isError", "boolean"), ("usage", "pi.Usage")],
            ),
            Self::ToolExecutionEnd => (
                "A tool call has its final result.",
                &[CALL_ID, TOOL_NAME, ("result", "pi.ToolOutput"), ("isError", "boolean"), ("durationMs?", "integer"),
                  PARENT_CALL],
                &[],
            ),
            Self::ModelSelect => (
                "Another model was chosen.",
                &[("model", "pi.Model"), ("previousModel?", "pi.Model"), ("source", r#""set"|"cycle""#)],
                &[],
            ),
            Self::ThinkingLevelSelect => (
                "Another thinking level was chosen.",
                &[("level", "string"), ("previousLevel", "string")],
                &[],
            ),
            Self::UiPromptStart => ("A dialog waits for the user.", &[("kind", "string"), ("title", "string")], &[]),
            Self::UiPromptEnd => ("No dialog waits any longer.", &[], &[]),
        };
        EventSpec { doc, fields, results }
    }
}
