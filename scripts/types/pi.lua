---@meta
-- Written by `pi types`; changes here are lost.

---@class pi
pi = {}

---JSON's null, where a table must hold one.
---@type any
pi.null = {}

---@class pi.agent
pi.agent = {}
---@class pi.context
pi.context = {}
---@class pi.fs
pi.fs = {}
---@class pi.json
pi.json = {}
---@class pi.llm
pi.llm = {}
---@class pi.regex
pi.regex = {}
---@class pi.session
pi.session = {}
---@class pi.state
pi.state = {}
---@class pi.store
pi.store = {}
---@class pi.text
pi.text = {}
---@class pi.ui
pi.ui = {}
---@class pi.url
pi.url = {}

---Gives the model a tool. One that overrides another inherits each field that it omits. Refused in a preview.
---@param tool pi.Tool
function pi.register_tool(tool) end

---Adds `/name`, in every mode. The handler gets the text after the name. Refused in a preview.
---@param name string
---@param command pi.Command|(fun(args: string))
function pi.register_command(name, command) end

---Binds a key such as `ctrl+shift+x` in the editor. Refused in a preview.
---@param key string
---@param shortcut pi.Shortcut|(fun())
function pi.register_shortcut(key, shortcut) end

---Adds `--name` to the command line, and gives its value. Refused in a preview.
---@param name string
---@param flag? pi.Flag
---@return any
function pi.register_flag(name, flag) end

---The value of a flag that this script or another has registered.
---@param name string
---@return any
function pi.get_flag(name) end

---Adds a source of models, or changes one. Refused in a preview.
---@param id string
---@param provider pi.Provider
function pi.register_provider(id, provider) end

---Draws the calls of a tool, or the messages and entries of a `customType`. It changes nothing that the model gets. Returning nothing keeps the usual look. Refused in a preview.
---@param name string
---@param render fun(view: pi.Rendering): pi.Lines?
function pi.register_renderer(name, render) end

---Completes words that start with `trigger`, such as `#`. The function gets the rest of the word. Refused in a preview.
---@param trigger string
---@param complete fun(word: string): pi.Completion[]?
function pi.register_completer(trigger, complete) end

---Moves the built-in tools and the user's `!` commands to another host or into a sandbox. Without an argument, it brings them back. While two scripts move them, they refuse to run. Refused in a preview.
---@param place? pi.Place
function pi.set_place(place) end

---Which script has moved the tools, if one has.
---@return { owner: string, cwd?: string }?
function pi.get_place() end

---Handles one of the events listed below, or one that scripts `emit`, whose name has a colon. Refused in a preview.
---@param event string
---@param handler fun(event: any): any
---@overload fun(event: "project_trust", handler: fun(event: pi.event.project_trust): pi.result.project_trust?)
---@overload fun(event: "resources_discover", handler: fun(event: pi.event.resources_discover): pi.result.resources_discover?)
---@overload fun(event: "session_start", handler: fun(event: pi.event.session_start))
---@overload fun(event: "session_info_changed", handler: fun(event: pi.event.session_info_changed))
---@overload fun(event: "session_before_switch", handler: fun(event: pi.event.session_before_switch): pi.result.session_before_switch?)
---@overload fun(event: "session_before_fork", handler: fun(event: pi.event.session_before_fork): pi.result.session_before_fork?)
---@overload fun(event: "session_before_compact", handler: fun(event: pi.event.session_before_compact): pi.result.session_before_compact?)
---@overload fun(event: "session_compact", handler: fun(event: pi.event.session_compact))
---@overload fun(event: "session_compact_failed", handler: fun(event: pi.event.session_compact_failed))
---@overload fun(event: "session_before_tree", handler: fun(event: pi.event.session_before_tree): pi.result.session_before_tree?)
---@overload fun(event: "session_tree", handler: fun(event: pi.event.session_tree))
---@overload fun(event: "session_shutdown", handler: fun(event: pi.event.session_shutdown))
---@overload fun(event: "input", handler: fun(event: pi.event.input): pi.result.input?)
---@overload fun(event: "user_bash", handler: fun(event: pi.event.user_bash): pi.result.user_bash?)
---@overload fun(event: "before_agent_start", handler: fun(event: pi.event.before_agent_start): pi.result.before_agent_start?)
---@overload fun(event: "agent_start", handler: fun(event: pi.event.agent_start))
---@overload fun(event: "agent_end", handler: fun(event: pi.event.agent_end))
---@overload fun(event: "agent_before_settle", handler: fun(event: pi.event.agent_before_settle): pi.result.agent_before_settle?)
---@overload fun(event: "agent_settled", handler: fun(event: pi.event.agent_settled))
---@overload fun(event: "turn_start", handler: fun(event: pi.event.turn_start))
---@overload fun(event: "turn_end", handler: fun(event: pi.event.turn_end): pi.result.turn_end?)
---@overload fun(event: "message_start", handler: fun(event: pi.event.message_start))
---@overload fun(event: "message_update", handler: fun(event: pi.event.message_update))
---@overload fun(event: "message_end", handler: fun(event: pi.event.message_end): pi.result.message_end?)
---@overload fun(event: "assemble", handler: fun(event: pi.event.assemble): pi.result.assemble|pi.Section[]|nil)
---@overload fun(event: "context", handler: fun(event: pi.event.context): pi.result.context|pi.Message[]|nil)
---@overload fun(event: "before_provider_headers", handler: fun(event: pi.event.before_provider_headers): pi.result.before_provider_headers?)
---@overload fun(event: "before_provider_request", handler: fun(event: pi.event.before_provider_request): pi.result.before_provider_request?)
---@overload fun(event: "after_provider_response", handler: fun(event: pi.event.after_provider_response))
---@overload fun(event: "provider_stream_event", handler: fun(event: pi.event.provider_stream_event))
---@overload fun(event: "tool_execution_start", handler: fun(event: pi.event.tool_execution_start))
---@overload fun(event: "tool_call", handler: fun(event: pi.event.tool_call): pi.result.tool_call?)
---@overload fun(event: "tool_execution_update", handler: fun(event: pi.event.tool_execution_update))
---@overload fun(event: "tool_result", handler: fun(event: pi.event.tool_result): pi.result.tool_result?)
---@overload fun(event: "tool_execution_end", handler: fun(event: pi.event.tool_execution_end))
---@overload fun(event: "model_select", handler: fun(event: pi.event.model_select))
---@overload fun(event: "thinking_level_select", handler: fun(event: pi.event.thinking_level_select))
---@overload fun(event: "ui_prompt_start", handler: fun(event: pi.event.ui_prompt_start))
---@overload fun(event: "ui_prompt_end", handler: fun(event: pi.event.ui_prompt_end))
function pi.on(event, handler) end

---Calls the handlers of an event such as `mcp:call`, in any script, and gives what they returned, but for nothing. A handler's error is raised here.
---@param event string
---@param data? any
---@return any[]
function pi.emit(event, data) end

---Sends a message as the user would, and returns once the run has begun or the message is queued. Refused in a preview.
---@param content string|pi.Content[]
---@param options? pi.SendOptions
function pi.send_user_message(content, options) end

---Adds a message of the script's own, which the model gets as the user's. During a run it waits until the turn's tool results are in. Refused in a preview.
---@param message string|pi.CustomMessage
---@param options? pi.MessageOptions
function pi.send_message(message, options) end

---Ends the run or the compaction that is under way. Refused in a preview.
function pi.abort() end

---Whether no run or compaction is under way.
---@return boolean
function pi.is_idle() end

---Waits until no run or compaction is under way. Inside a hook or a tool, which the agent waits for in turn, it is an error.
function pi.wait_for_idle() end

---Ends the program, in the terminal or over RPC. Refused in a preview.
function pi.quit() end

---Has every file and script read again, as `/reload` does. Refused in a preview.
function pi.reload() end

---Calls a tool, whether or not the model has it. The call passes the guards, and is not stored. Refused in a preview.
---@param name string
---@param args? table<string, any>
---@return pi.ToolResult
function pi.call_tool(name, args) end

---Asks the guards about a call that the script will carry out itself, and gives the arguments as they leave them. If one blocks or answers it, that is raised. Refused in a preview.
---@param name string
---@param args? table<string, any>
---@return table<string, any>
function pi.admit_tool(name, args) end

---Summarises older history. Inside a hook or a tool it is put off until the agent is idle, and gives nothing. Refused in a preview.
---@param options? { instructions?: string }
---@return pi.Compaction?
function pi.compact(options) end

---The current model, if there is one; or the one that a pattern names, as for `--model`.
---@param pattern? string
---@return pi.Model?
function pi.get_model(pattern) end

---The models whose providers have a key, or need none.
---@return pi.Model[]
function pi.get_models() end

---Uses the model that a pattern names from the next request on. Refused in a preview.
---@param pattern string
---@return pi.Model
function pi.set_model(pattern) end

---The level that the model gets.
---@return pi.ThinkingLevel
function pi.get_thinking_level() end

---Asks for a level, and gives the nearest that the model has. Refused in a preview.
---@param level pi.ThinkingLevel
---@return pi.ThinkingLevel
function pi.set_thinking_level(level) end

---Every registered tool.
---@return pi.ToolInfo[]
function pi.get_tools() end

---The names of the tools that the model has.
---@return string[]
function pi.get_active_tools() end

---Gives the model exactly these tools, as far as the command line permits. Refused in a preview.
---@param names string[]
function pi.set_active_tools(names) end

---Scripts' commands, templates and skills.
---@return pi.CommandInfo[]
function pi.get_commands() end

---Which front end drives the agent.
---@return "tui"|"rpc"|"json"|"print"
function pi.mode() end

---Whether somebody can answer a dialog.
---@return boolean
function pi.has_ui() end

---Adds the section `script:NAME/ID` to the system prompt. A function is asked before each request, and leaves the section out by returning nothing; each change of its text costs the vendor's cache. Refused in a preview.
---@param section { id: string, text: string|(fun(): string?) }
function pi.context.add(section) end

---Takes away a section that this script added. Refused in a preview.
---@param id string
function pi.context.remove(id) end

---Every section of the next request, as `pi context` shows them. Refused in a preview.
---@return pi.Section[]
function pi.context.sections() end

---How full the model's window is. Without a model, it gives nothing.
---@return { tokens: integer, contextWindow: integer, percent: number }?
function pi.context.usage() end

---An estimate of the tokens in text or messages.
---@param what string|pi.Message[]|pi.Message
---@return integer
function pi.context.estimate(what) end

---Changes a section on this branch, as `/context` does. Refused in a preview.
---@param edit pi.Edit
function pi.context.edit(edit) end

---What `compact` would store. It calls the model, and stores nothing. Not for hooks or tools. Refused in a preview.
---@param options? { instructions?: string }
---@return pi.Compaction
function pi.context.preview_compaction(options) end

---Stores a compaction, such as a preview whose summary was edited. It is put off as `compact` is. Refused in a preview.
---@param compaction pi.Compaction
---@return pi.Compaction?
function pi.context.accept_compaction(compaction) end

---Which session this is. One that stays in memory has no `file`.
---@return { id: string, cwd: string, file?: string, name?: string, leafId?: string }
function pi.session.info() end

---The totals of all branches.
---@return pi.Stats
function pi.session.stats() end

---The entries from the root to the current one.
---@param filter? pi.EntryFilter
---@return pi.Entry[]
function pi.session.branch(filter) end

---The entries of all branches, in the order in which they were stored.
---@param filter? pi.EntryFilter
---@return pi.Entry[]
function pi.session.entries(filter) end

---One entry of any branch.
---@param id string
---@return pi.Entry?
function pi.session.entry(id) end

---The branch's messages after its last compaction and its edits.
---@return pi.Message[]
function pi.session.messages() end

---Stores data on the branch, and gives the entry's id. The model never gets it. Refused in a preview.
---@param custom_type string
---@param data? any
---@return string
function pi.session.append(custom_type, data) end

---The data last appended under this type: on the current branch, or on that which ends at an entry.
---@param custom_type string
---@param entry_id? string
---@return any
function pi.session.last(custom_type, entry_id) end

---Names the session; an empty name takes the name away. Refused in a preview.
---@param name string
function pi.session.set_name(name) end

---An entry's bookmark.
---@param id string
---@return string?
function pi.session.get_label(id) end

---Bookmarks an entry, or without a label takes its bookmark away. Refused in a preview.
---@param id string
---@param label? string
function pi.session.set_label(id, label) end

---The saved sessions of the working folder, newest first.
---@return { path: string, id: string, modified: integer }[]
function pi.session.list() end

---Begins a new session. `parent` is a session file to record as its origin. Refused in a preview.
---@param options? { parent?: string }
---@return pi.Moved?
function pi.session.create(options) end

---Goes on in a saved session. Refused in a preview.
---@param path string
---@return pi.Moved?
function pi.session.open(path) end

---Goes on in a copy of the branch: all of it, or what came before a message of the user's. Refused in a preview.
---@param entry_id? string
---@return pi.Moved?
function pi.session.fork(entry_id) end

---Goes on from another entry of the tree, as `/tree` does. Refused in a preview.
---@param entry_id string
---@param options? pi.NavigateOptions
---@return pi.Moved?
function pi.session.navigate(entry_id, options) end

---Calls a model once, with retries and no hooks. If the request is too long, the error contains `overflow:`. Refused in a preview.
---@param request string|pi.CompleteOptions
---@return pi.Answer
function pi.llm.complete(request) end

---Runs a child agent with a history of its own, and gives its last answer, with the `usage` of the whole run. It fires only the tool hooks, so it passes the same guards. Refused in a preview.
---@param task string|pi.RunOptions
---@return pi.Answer
function pi.agent.run(task) end

---Runs a program to its end. A status other than 0 is no error. An abort ends it with all that it started.
---@param program string
---@param args? string[]
---@param options? pi.ExecOptions
---@return pi.ExecResult
function pi.exec(program, args, options) end

---Starts a program that runs beside the script, until it exits, is killed or the script is unloaded. Refused in a preview.
---@param program string
---@param args? string[]
---@param options? pi.StartOptions
---@return pi.Process
function pi.start(program, args, options) end

---The program and arguments with which the `bash` tool would run a command: in the user's shell, and wherever the tools are. Give them to `start`, and leave the program's input open.
---@param command string
---@return string[]
function pi.shell_command(command) end

---Makes a request, through the user's proxy if there is one. A status such as 404 is no error. A preview refuses all but GET and HEAD.
---@param request string|pi.HttpOptions
---@return pi.HttpResponse
function pi.http(request) end

---A file's content, of up to 64 MiB, or nothing if there is no such file. `tail` reads only that many bytes from its end.
---@param path string
---@param options? { tail?: integer }
---@return string?
function pi.fs.read(path, options) end

---Makes a file and its folders, or replaces its content. After a failure it is as it was. Refused in a preview.
---@param path string
---@param content string
function pi.fs.write(path, content) end

---Adds to a file, which is made if need be. Refused in a preview.
---@param path string
---@param content string
function pi.fs.append(path, content) end

---Makes a folder and those above it. Refused in a preview.
---@param path string
function pi.fs.mkdir(path) end

---Removes a file, a link or an empty folder, if it is there. `recursive` removes a full folder too. Refused in a preview.
---@param path string
---@param options? { recursive?: boolean }
function pi.fs.remove(path, options) end

---Moves a file or a folder, in place of any file at the new path. Refused in a preview.
---@param from string
---@param to string
function pi.fs.rename(from, to) end

---What a folder holds, by name. One that is not there is empty.
---@param folder string
---@return { name: string, path: string, type: pi.FileType }[]
function pi.fs.list(folder) end

---The files under a folder whose relative paths match a glob such as `**/*.md`, as sorted absolute paths. What Git ignores is left out.
---@param glob string|string[]
---@param folder? string
---@return string[]
function pi.fs.find(glob, folder) end

---What is at a path, after any links; or nothing.
---@param path string
---@return pi.Stat?
function pi.fs.stat(path) end

---The absolute path that the built-in tools take a path to mean. Links are not followed.
---@param path string
---@param base? string
---@return string
function pi.fs.resolve(path, base) end

---As `resolve`, with every link followed, even where the file at the end does not exist.
---@param path string
---@return string
function pi.fs.realpath(path) end

---Makes a private folder, which is removed when the script is unloaded. Refused in a preview.
---@return string
function pi.fs.temp_dir() end

---The lines, without their endings. A last newline starts no further line.
---@param text string
---@return string[]
function pi.text.lines(text) end

---The pieces between the occurrences of plain text.
---@param text string
---@param separator string
---@return string[]
function pi.text.split(text, separator) end

---Without white space at either end.
---@param text string
---@return string
function pi.text.trim(text) end

---The cells that one line takes in a terminal.
---@param text string
---@return integer
function pi.text.width(text) end

---One line of at most so many cells. Line breaks become spaces, and `…` marks a cut.
---@param text string
---@param columns number
---@return string
function pi.text.fit(text, columns) end

---Cuts text to a size fit for a tool's result, at a line's end if it can, and then adds a note that says so.
---@param text string
---@param limits? pi.Limits
---@return string
function pi.text.truncate(text, limits) end

---Whether a path matches a glob, or one of several. `*` stays within a folder, and `**` does not.
---@param glob string|string[]
---@param path string
---@param options? { ignore_case?: boolean }
---@return boolean
function pi.text.glob(glob, path, options) end

---Quotes words for a POSIX shell, and joins them with spaces.
---@param words string|string[]
---@return string
function pi.text.quote(words) end

---Splits at spaces as a shell does, heeding quotes. Nothing is expanded.
---@param text string
---@return string[]
function pi.text.words(text) end

---A unified diff, which is empty if the texts are equal.
---@param old string
---@param changed string
---@return string
function pi.text.diff(old, changed) end

---The YAML between `---` lines at the top of a Markdown file, and the text after it.
---@param text string
---@return { data: table<string, any>, body: string }
function pi.text.front_matter(text) end

---The text of a message, a tool's output or a list of blocks, without thinking, calls or images.
---@param what any
---@return string
function pi.text.of(what) end

---Messages as plain text for a model to read. `max_result` cuts each tool result to that many characters.
---@param messages pi.Message[]
---@param options? { max_result?: integer }
---@return string
function pi.text.transcript(messages, options) end

---A page as readable Markdown, without scripts, styles, navigation and what comes before its `main`. Links are resolved against `url`.
---@param html string
---@param url? string
---@return { text: string, title?: string }
function pi.text.from_html(html, url) end

---A page's tags and text in order, with entities decoded.
---@param html string
---@return pi.HtmlToken[]
function pi.text.html_tokens(html) end

---Encodes as Base64.
---@param bytes string
---@return string
function pi.text.to_base64(bytes) end

---Decodes Base64, passing over white space.
---@param text string
---@return string
function pi.text.from_base64(text) end

---The SHA-256 hash, in hexadecimal.
---@param bytes string
---@return string
function pi.text.sha256(bytes) end

---Whether the pattern matches anywhere.
---@param text string
---@param pattern string
---@return boolean
function pi.regex.test(text, pattern) end

---The first match.
---@param text string
---@param pattern string
---@return pi.Match?
function pi.regex.find(text, pattern) end

---Every match.
---@param text string
---@param pattern string
---@return pi.Match[]
function pi.regex.find_all(text, pattern) end

---Replaces every match. `$1` and `${name}` stand for groups, and `$$` for a dollar sign.
---@param text string
---@param pattern string
---@param replacement string
---@return string
function pi.regex.replace(text, pattern, replacement) end

---The pieces between the matches.
---@param text string
---@param pattern string
---@return string[]
function pi.regex.split(text, pattern) end

---A pattern that matches just this text.
---@param text string
---@return string
function pi.regex.escape(text) end

---Keys are sorted. Lua's `{}` is an object, unless it came from a list.
---@param value any
---@param options? { pretty?: boolean }
---@return string
function pi.json.encode(value, options) end

---Comments and trailing commas are allowed.
---@param text string
---@return any
function pi.json.decode(text) end

---Text as one part of a path or a query.
---@param text string
---@return string
function pi.url.encode(text) end

---Undoes `%` escapes. A plus sign stays.
---@param text string
---@return string
function pi.url.decode(text) end

---The parts of a URL, which may be relative to `base`; or nothing, if it is none.
---@param url string
---@param base? string
---@return pi.Url?
function pi.url.parse(url, base) end

---Waits.
---@param ms number
function pi.sleep(ms) end

---Calls a function once, later. A timer ends when its script is unloaded. Refused in a preview.
---@param ms number
---@param callback fun()
---@return pi.Timer
function pi.after(ms, callback) end

---Calls a function again and again, with this pause in between, until it is cancelled or fails. Refused in a preview.
---@param ms number
---@param callback fun()
---@return pi.Timer
function pi.every(ms, callback) end

---Runs functions side by side, at most `limit` at a time, and gives their results in order, with `false` for nothing. The first error ends the others and is raised.
---@param functions (fun(): any)[]
---@param options? { limit?: integer }
---@return any[]
function pi.parallel(functions, options) end

---Runs a function once no other of this script holds the key, and gives its result. The key is released however the function ends, by an abort too. Asking for it again from within is an error.
---@param key string
---@param callback fun(): any
---@return any
function pi.lock(key, callback) end

---Milliseconds since 1970.
---@return integer
function pi.now() end

---Milliseconds, with a fraction, on a clock that never jumps.
---@return number
function pi.clock() end

---A local time in a `strftime` format: by default now, as `%Y-%m-%d %H:%M:%S`.
---@param format? string
---@param ms? number
---@return string
function pi.date(format, ms) end

---A value that lasts until exit, through reloads; or else `fallback`.
---@param key string
---@param fallback? any
---@return any
function pi.state.get(key, fallback) end

---Keeps a value until exit. Refused in a preview.
---@param key string
---@param value? any
function pi.state.set(key, value) end

---A value that is kept on disk; or else `fallback`.
---@param key string
---@param fallback? any
---@return any
function pi.store.get(key, fallback) end

---Keeps a value on disk, for every session and folder. Only that key changes, whatever other processes store. Refused in a preview.
---@param key string
---@param value? any
function pi.store.set(key, value) end

---A setting by its dotted key, or all of them; or else `fallback`. A script's own go under `scripts.NAME`.
---@param key? string
---@param fallback? any
---@return any
function pi.settings(key, fallback) end

---The working folder.
---@return string
function pi.cwd() end

---A variable of the environment. An empty one counts as unset.
---@param name string
---@return string?
function pi.env(name) end

---Where things are.
---@return pi.Paths
function pi.paths() end

---The program's version.
---@return string
function pi.version() end

---Shows a notice.
---@param text string
---@param level? "info"|"warning"|"error"
function pi.ui.notify(text, level) end

---Lets the user choose one item. Refused in a preview.
---@param title string
---@param items string[]
---@param options? pi.SelectOptions
---@return string?
function pi.ui.select(title, items, options) end

---Asks a question of yes or no. Refused in a preview.
---@param title string
---@param message? string
---@param options? pi.DialogOptions
---@return boolean
function pi.ui.confirm(title, message, options) end

---Asks for one line. Refused in a preview.
---@param title string
---@param placeholder? string
---@param options? pi.DialogOptions
---@return string?
function pi.ui.input(title, placeholder, options) end

---Lets the user edit several lines. Refused in a preview.
---@param title string
---@param text? string
---@return string?
function pi.ui.editor(title, text) end

---Shows one line in the footer.
---@param key string
---@param line? pi.Line
function pi.ui.set_status(key, line) end

---Shows lines above the editor, or below it.
---@param key string
---@param lines? pi.Lines
---@param options? { below?: boolean }
function pi.ui.set_widget(key, lines, options) end

---Replaces the start screen.
---@param lines? pi.Lines
function pi.ui.set_header(lines) end

---Replaces the footer.
---@param lines? pi.Lines
function pi.ui.set_footer(lines) end

---Sets the terminal's title.
---@param text string
function pi.ui.set_title(text) end

---What the editor holds.
---@return string
function pi.ui.get_editor_text() end

---How many bytes of the editor's text are before the caret.
---@return integer
function pi.ui.get_caret() end

---Replaces the editor's text, with the caret after that many bytes, or at the end.
---@param text string
---@param caret? integer
function pi.ui.set_editor_text(text, caret) end

---Types text at the caret.
---@param text string
function pi.ui.insert_text(text) end

---Puts text on the clipboard.
---@param text string
function pi.ui.copy(text) end

---Gets each key before the editor does, and keeps it from the editor by returning `true`. After a short deadline the key passes. Ctrl+C always does. Refused in a preview.
---@param handler fun(key: { key: string, text?: string }): boolean?
function pi.ui.on_key(handler) end

---Runs an action that a key can be bound to, such as `tui.editor.undo`. Refused in a preview.
---@param name string
function pi.run_action(name) end

---The terminal's size in cells.
---@return { width: integer, height: integer }?
function pi.ui.size() end

---The theme in use.
---@return pi.Theme?
function pi.ui.get_theme() end

---Uses another theme for this run. Refused in a preview.
---@param name string
function pi.ui.set_theme(name) end

---Opens a surface that has the keys, while the agent goes on beneath it, and waits until it closes. It gives what `view.close` was given. Esc closes it, unless the handler returns `true` for that key. Outside the terminal it gives nothing at once. Refused in a preview.
---@param options pi.OverlayOptions
---@param handler fun(event: pi.OverlayEvent, view: pi.View): boolean?
---@return any
function pi.ui.overlay(options, handler) end

---@class pi.Tool
---Up to 64 letters, digits, `_` and `-`.
---@field name string
---@field description? string
---A JSON Schema. Calls are checked against it.
---@field parameters? table<string, any>
---Rules for the system prompt, each under the tool's name.
---@field guidelines? string|string[]
---It changes nothing, so it may run beside other calls.
---@field read_only? boolean
---`false` keeps it off until it is asked for by name.
---@field active? boolean
---An error becomes a result that tells the model of it.
---@field execute? fun(args: table<string, any>, job: pi.Job): pi.ToolAnswer?

---One run of a tool.
---@class pi.Job
---The tool call's id.
---@field id string
---@field cwd string
---The child agent that made the call, if one did.
---@field agent? string
---Shows progress, in place of the last. After an abort, the model gets that.
---@field update fun(progress: pi.ToolAnswer)

---@alias pi.ToolAnswer string|pi.ToolOutput|pi.Content[]

---@class pi.Command
---@field handler fun(args: string)
---@field description? string
---Such as `<file> [focus]`.
---@field hint? string
---@field complete? fun(args: string): pi.Completion[]?

---@alias pi.Completion string|{ value: string, label?: string, description?: string }

---@class pi.Shortcut
---@field handler fun()
---@field description? string

---@class pi.Flag
---@field description? string
---A boolean, unless `fallback` is a string.
---@field type? "boolean"|"string"
---Its value when it is not given.
---@field fallback? boolean|string

---A provider as models.json declares one.
---@class pi.Provider
---@field name? string
---@field baseUrl? string
---@field api? string
---A key, `$VARIABLE` or `!command`.
---@field apiKey? string
---@field authHeader? boolean
---@field headers? table<string, string>
---@field compat? table<string, any>
---@field models? table<string, any>[]
---@field modelOverrides? table<string, any>
---A wire API of its own. `job.update` streams each new piece; the result is the whole answer.
---@field stream? fun(request: pi.Request, job: pi.Job): pi.ToolAnswer?

---What a provider's `stream` is asked.
---@class pi.Request
---@field model pi.Model
---@field system string
---@field messages pi.Message[]
---@field tools { name: string, description: string, parameters: table<string, any> }[]
---@field thinking pi.ThinkingLevel
---@field maxTokens? integer
---@field sessionId string
---@field apiKey? string
---@field headers table<string, string>

---What a renderer is to draw: a tool's call, a message or an entry.
---@class pi.Rendering
---@field args table<string, any>
---While `running`, the progress so far.
---@field result? pi.ToolOutput
---@field running boolean
---@field message? pi.Message
---@field entry? pi.Entry
---@field expanded boolean
---@field width integer

---@class pi.Place
---Gives the program and arguments that run a shell script there. If it fails, nothing runs.
---@field command fun(script: string): string[]
---The working folder there, if the place has files of its own.
---@field cwd? string

---When a message reaches the model: before the next request, when the run would end, or with the user's next prompt.
---@alias pi.Delivery "steer"|"followUp"|"nextTurn"

---@class pi.SendOptions
---During a run, `followUp` by default.
---@field deliver_as? pi.Delivery
---Lets the text name a command, a template or a skill.
---@field expand? boolean

---@class pi.MessageOptions
---Has the model answer it.
---@field trigger_turn? boolean
---@field deliver_as? pi.Delivery

---@class pi.ToolResult
---@field text string
---@field content pi.Content[]
---@field details? any
---@field isError boolean

---@class pi.ToolInfo
---@field name string
---@field description string
---@field parameters table<string, any>
---@field guidelines string[]
---@field readOnly boolean
---@field active boolean
---@field owner string

---@class pi.CommandInfo
---@field name string
---@field description? string
---@field hint? string
---@field source "extension"|"prompt"|"skill"
---@field path string

---One part of a request. A new one needs only `id` and `text`.
---@class pi.Section
---Such as `preamble`, `file:PATH`, `skill:NAME`, `tool:NAME` or `message:ENTRY`.
---@field id string
---@field text? string
---@field kind? "system"|"append"|"guidelines"|"file"|"skill"|"script"|"tool"|"message"|"change"
---A file's path, or `builtin:NAME`.
---@field owner? string
---@field tokens? integer
---@field enabled? boolean
---@field note? string

---@class pi.Edit
---@field op "disable"|"enable"|"move"|"rewrite"|"reset"|"undo"
---The section; `undo` needs none.
---@field id? string
---Where `move` puts it; last without this.
---@field before? string
---For `rewrite`.
---@field text? string

---Only the entries asked for are copied into the script.
---@class pi.EntryFilter
---@field type? pi.EntryType
---Messages of this role. Those of `system` record the prompt, and are never sent.
---@field role? pi.Role
---Custom entries and messages of this type.
---@field custom_type? string
---At most this many, from the end.
---@field last? integer

---@class pi.NavigateOptions
---Carries over a summary of the branch that is left.
---@field summarize? boolean
---For the summary.
---@field instructions? string
---@field label? string

---@class pi.Moved
---A hook or an abort stopped it.
---@field cancelled boolean
---The user's message that was left behind.
---@field text? string

---@class pi.Stats
---@field userMessages integer
---@field assistantMessages integer
---@field toolCalls integer
---@field toolResults integer
---@field totalMessages integer
---@field usage pi.Usage

---@class pi.CompleteOptions
---A message from the user, after any `messages`.
---@field prompt? string
---@field messages? pi.Message[]
---@field system? string
---As for `--model`; the agent's own by default.
---@field model? string
---`off` by default.
---@field thinking? pi.ThinkingLevel
---@field max_tokens? integer

---@class pi.RunOptions
---@field prompt string
---What its events carry as `agent`; the script's name by default.
---@field name? string
---Instructions beside its parent's.
---@field system? string
---@field model? string
---@field thinking? pi.ThinkingLevel
---Its parent's by default.
---@field tools? string[]
---Gets its events as `--mode json` prints them.
---@field on_event? fun(event: table<string, any>)

---An assistant's message, with its text.
---@class pi.Answer
---@field text string
---@field role "assistant"
---@field content pi.Content[]
---@field provider string
---@field model string
---@field stopReason "stop"|"length"|"toolUse"
---@field usage pi.Usage

---@class pi.ExecOptions
---@field cwd? string
---Changes to the environment; `false` unsets a variable.
---@field env? table<string, string|false>
---@field stdin? string
---Then it is killed. There is none by default.
---@field timeout? number

---@class pi.ExecResult
---More than 64 MiB is an error.
---@field stdout string
---@field stderr string
---128 + N after signal N.
---@field code integer
---The time ran out.
---@field killed boolean

---@class pi.StartOptions
---@field cwd? string
---@field env? table<string, string|false>
---A file to append stdout and stderr to. Without it, the program waits to be read.
---@field log? string
---@field on_exit? fun(code: integer)

---A read whose timeout runs out raises an error, and loses nothing.
---@class pi.Process
---@field pid integer
---@field write fun(text: string)
---Ends its input.
---@field close fun()
---The output that has arrived; nothing at its end.
---@field read fun(timeout?: number): string?
---@field read_line fun(timeout?: number): string?
---The last 16 KiB.
---@field stderr fun(): string
---Its status, or nothing if it still runs.
---@field wait fun(timeout?: number): integer?
---Ends it, with all that it started.
---@field kill fun()

---@class pi.HttpOptions
---@field url string
---GET by default, or POST if there is a body.
---@field method? string
---@field headers? table<string, string>
---Added to the URL.
---@field query? table<string, string>
---@field body? string
---A body to send as JSON.
---@field json? any
---A body to send as a form.
---@field form? table<string, string>
---30,000 by default: for the whole request, or with `stream` for each wait.
---@field timeout? number
---Where the body is cut: 16 MiB by default, and 64 MiB at most.
---@field max_bytes? integer
---`false` gives a redirect as it is.
---@field redirects? boolean
---Returns when the headers are in, with functions to read the body.
---@field stream? boolean

---It has `body` and `truncated`, or with `stream` the functions, each of which takes a timeout of its own.
---@class pi.HttpResponse
---@field status integer
---The status is 200 to 299.
---@field ok boolean
---After any redirects.
---@field url string
---By their names in lower case.
---@field headers table<string, string>
---Text is converted to UTF-8.
---@field body string
---@field truncated boolean
---What has arrived; nothing at the end.
---@field read fun(timeout?: number): string?
---@field read_line fun(timeout?: number): string?
---The next server-sent event.
---@field read_event fun(timeout?: number): { data: string, event?: string, id?: string }?
---@field read_all fun(timeout?: number): string
---@field close fun()

---@alias pi.FileType "file"|"folder"|"other"

---@class pi.Stat
---@field type pi.FileType
---@field size integer
---As `pi.now` counts.
---@field modified integer
---The path itself is a symbolic link.
---@field link boolean
---How many hard links the file has.
---@field links integer
---@field inode integer
---@field device integer

---@class pi.Limits
---2,000 by default.
---@field lines? integer
---51,200 by default.
---@field bytes? integer
---The head by default.
---@field keep? "head"|"tail"

---@class pi.HtmlToken
---@field type "open"|"close"|"text"
---A tag's, in lower case.
---@field name string
---An opening tag's.
---@field attributes table<string, string>
---@field text string

---@class pi.Match
---@field text string
---One that took no part is empty.
---@field groups string[]
---@field named table<string, string>

---@class pi.Url
---Whole, and in its normal form.
---@field url string
---@field scheme string
---@field host? string
---Also where the scheme implies it.
---@field port? integer
---@field path string
---Decoded.
---@field query table<string, string>
---@field fragment? string

---@class pi.Timer
---@field cancel fun()

---@class pi.Paths
---This script's file, or `builtin:NAME`.
---@field script string
---@field home string
---The user's configuration: `~/.pi/agent`.
---@field agent string
---The top folder of the Git repository.
---@field repository? string
---The program's folder under `XDG_STATE_HOME`; likewise the next two.
---@field state string
---@field cache string
---@field data string
---The folder of `pi.store`.
---@field store string
---The configuration in use: the user's, then each trusted `.pi`, outermost first.
---@field layers string[]
---Each file and folder that decides what runs, existing or not. Guards protect these.
---@field config string[]

---@class pi.DialogOptions
---Then it is cancelled.
---@field timeout? number

---@class pi.SelectOptions
---@field timeout? number
---The item that the pointer starts on.
---@field start? string
---Text that matches no item is an answer too.
---@field typed? boolean

---A list has one item a line, so one line of several spans is `{ { span, span } }`.
---@alias pi.Lines string|pi.Line[]|pi.Span

---@alias pi.Line string|(string|pi.Span)[]|pi.Span

---Text in one style. Control characters in it are shown, never obeyed.
---@class pi.Span
---@field text? string
---@field fg? pi.Color
---@field bg? pi.Color
---@field bold? boolean
---@field dim? boolean
---@field italic? boolean
---@field underline? boolean
---@field strike? boolean
---@field reverse? boolean
---Repeats the text, or a space, over the width that the line leaves free.
---@field fill? boolean

---A theme's role, such as `accent`, `muted` or `error`; `#rrggbb`; or a number of the terminal's palette.
---@alias pi.Color string|integer

---@class pi.Theme
---@field name string
---@field appearance? "dark"|"light"
---By role. An empty one is the terminal's own.
---@field colors table<string, pi.Color>

---@class pi.OverlayOptions
---@field title? string
---In cells; the whole screen's by default.
---@field width? integer
---@field height? integer
---Ticks a second, up to 120. Those that the handler is too slow for are skipped.
---@field fps? number

---The first is always a `resize`. Which fields it has depends on its type.
---@class pi.OverlayEvent
---@field type "resize"|"key"|"mouse"|"tick"
---@field width integer
---@field height integer
---Such as `up` or `ctrl+x`.
---@field key string
---What the key would type.
---@field text? string
---@field action "down"|"up"|"drag"|"scrollUp"|"scrollDown"
---The cell, from 1.
---@field x integer
---@field y integer
---Milliseconds since the last tick.
---@field elapsed number

---Pixels count from 1, a cell shows two of them one above the other, and a colour is a number `0xRRGGBB`. What falls outside the canvas is left out.
---@class pi.View
---Shows the canvas, if there is one, with these lines below it.
---@field draw fun(lines?: pi.Lines)
---@field close fun(result?: any)
---Starts a canvas of one colour.
---@field canvas fun(width: number, height: number, color?: number)
---@field rect fun(x: number, y: number, width: number, height: number, color: number)
---Fills rows of `width` pixels.
---@field pixels fun(x: number, y: number, width: number, colors: number[])

---One block of a message.
---@class pi.Content
---@field type "text"|"image"|"thinking"|"toolCall"|"unknown"
---@field text? string
---@field thinking? string
---An image, in Base64.
---@field data? string
---@field mimeType? string
---A tool call's.
---@field id? string
---@field name? string
---@field arguments? table<string, any>

---@alias pi.Role "user"|"assistant"|"toolResult"|"custom"|"bashExecution"|"compactionSummary"|"branchSummary"|"system"|"unknown"

---Which fields it has depends on its role.
---@class pi.Message
---@field role pi.Role
---@field content? pi.Blocks
---@field timestamp? integer
---@field provider? string
---@field model? string
---@field usage? pi.Usage
---@field stopReason? string
---@field errorMessage? string
---@field toolCallId? string
---@field toolName? string
---@field isError? boolean
---@field details? any
---@field customType? string
---@field display? boolean
---@field command? string
---@field output? string
---@field exitCode? integer
---@field summary? string

---The host always gives a list. A script may also give a string.
---@alias pi.Blocks pi.Content[]|any

---@class pi.CustomMessage
---@field content pi.Blocks
---The script's name by default. It chooses the renderer.
---@field customType? string
---Whether the user sees it: by default yes from `send_message`, and no from a hook.
---@field display? boolean
---For renderers; never sent.
---@field details? any

---@class pi.ToolOutput
---For the model.
---@field content? pi.Blocks
---For renderers and scripts; stored, and never sent.
---@field details? any
---@field isError? boolean
---@field usage? pi.Usage
---Stands for `content`, if that is left out.
---@field text? string

---@alias pi.EntryType "message"|"custom"|"custom_message"|"compaction"|"branch_summary"|"context_edit"|"label"|"session_info"|"model_change"|"thinking_level_change"|"usage"

---One line of a session. Which fields it has depends on its type.
---@class pi.Entry
---@field type pi.EntryType
---@field id? string
---@field parentId? string
---@field timestamp? string
---@field message? pi.Message
---@field customType? string
---@field data? any
---@field content? pi.Blocks
---@field summary? string
---@field details? any
---@field targetId? string

---Tokens, and their cost in US dollars.
---@class pi.Usage
---@field input? integer
---@field output? integer
---@field cacheRead? integer
---@field cacheWrite? integer
---@field totalTokens? integer
---By the same names, and `total`.
---@field cost? table<string, number>

---@class pi.Model
---@field id string
---@field name string
---@field provider string
---@field api string
---@field baseUrl string
---@field reasoning boolean
---@field input ("text"|"image")[]
---@field contextWindow integer
---@field maxTokens integer
---US dollars for a million tokens.
---@field cost { input: number, output: number, cacheRead: number, cacheWrite: number }

---@alias pi.ThinkingLevel "off"|"minimal"|"low"|"medium"|"high"|"xhigh"|"max"

---History, divided for a compaction.
---@class pi.Preparation
---@field messagesToSummarize pi.Message[]
---@field previousSummary? string
---@field previousDetails? any
---@field firstKeptEntryId? string
---@field isSplitTurn boolean
---@field tokensBefore integer
---@field settings pi.SummarySettings

---@class pi.SummarySettings
---The `compaction.model` setting.
---@field model? string
---@field reserveTokens integer
---@field keepRecentTokens integer

---A summary, and the history that it stands in for. `summary` alone is a whole answer.
---@class pi.Compaction
---@field summary string
---From a hook, the prepared cut by default.
---@field firstKeptEntryId? string
---@field details? any
---@field tokensBefore? integer
---@field estimatedTokensAfter? integer
---@field usage? pi.Usage
---@field owner? string

---The branch that is about to be left.
---@class pi.TreePreparation
---@field targetId string
---@field oldLeafId? string
---@field commonAncestorId? string
---@field userWantsSummary boolean
---Empty unless a summary is wanted.
---@field messagesToSummarize pi.Message[]
---@field entriesToSummarize pi.Entry[]
---@field customInstructions? string
---@field label? string
---@field settings pi.SummarySettings

---@class pi.BranchSummary
---@field summary string
---@field details? any
---@field usage? pi.Usage

---@class pi.Event
---The event's name.
---@field type string
---The child agent that fired it, if one did.
---@field agent? string
---The request is only being inspected.
---@field preview? boolean

---A project's `.pi` needs a decision. The first yes or no settles it.
---@class pi.event.project_trust: pi.Event
---@field cwd string

---@class pi.result.project_trust
---@field trusted? "yes"|"no"|"undecided"
---@field remember? boolean

---Scripts have loaded, and may name further skills, templates and themes.
---@class pi.event.resources_discover: pi.Event
---@field cwd string
---@field reason "startup"|"reload"

---@class pi.result.resources_discover
---@field skillPaths? string[]
---@field promptPaths? string[]
---@field themePaths? string[]

---A session began or was opened, or this script was reloaded.
---@class pi.event.session_start: pi.Event
---@field reason "startup"|"reload"|"new"|"resume"|"fork"
---@field previousSessionFile? string

---The session got another name.
---@class pi.event.session_info_changed: pi.Event
---@field name? string

---Another session is about to take this one's place.
---@class pi.event.session_before_switch: pi.Event
---@field reason "new"|"resume"
---@field targetSessionFile? string

---@class pi.result.session_before_switch
---@field cancel? boolean

---The session is about to be forked or cloned.
---@class pi.event.session_before_fork: pi.Event
---@field entryId? string
---@field position "before"|"at"

---@class pi.result.session_before_fork
---@field cancel? boolean

---History needs a summary. Later scripts are asked first, and the first answer is taken.
---@class pi.event.session_before_compact: pi.Event
---@field reason "manual"|"threshold"|"overflow"
---@field preparation pi.Preparation
---@field branchEntries pi.Entry[]
---@field customInstructions? string
---@field willRetry boolean

---@class pi.result.session_before_compact
---@field cancel? boolean
---@field compaction? pi.Compaction

---A summary was stored.
---@class pi.event.session_compact: pi.Event
---@field reason "manual"|"threshold"|"overflow"
---@field compactionEntry pi.Entry
---@field fromExtension boolean
---@field willRetry boolean

---Compaction failed or was cancelled, and history is as it was.
---@class pi.event.session_compact_failed: pi.Event
---@field reason "manual"|"threshold"|"overflow"
---@field errorMessage? string
---@field aborted boolean
---@field willRetry boolean

---The conversation is about to go on from another entry. Later scripts are asked first.
---@class pi.event.session_before_tree: pi.Event
---@field preparation pi.TreePreparation

---@class pi.result.session_before_tree
---@field cancel? boolean
---@field summary? pi.BranchSummary
---@field customInstructions? string
---@field label? string

---The conversation now goes on from another entry.
---@class pi.event.session_tree: pi.Event
---@field newLeafId? string
---@field oldLeafId? string
---@field summaryEntry? pi.Entry

---The session is about to close, or this script to be replaced.
---@class pi.event.session_shutdown: pi.Event
---@field reason "quit"|"reload"|"new"|"resume"|"fork"
---@field targetSessionFile? string

---Text was submitted; templates and skills are not yet expanded. Returning `text` rewrites it.
---@class pi.event.input: pi.Event
---@field text string
---@field images pi.Content[]
---@field source "interactive"|"rpc"|"extension"
---@field streamingBehavior? "steer"|"followUp"

---@class pi.result.input
---@field action? "continue"|"transform"|"handled"
---@field text? string
---@field images? pi.Content[]

---The user typed `!` or `!!`. Return `command` to rewrite it, or `result` to answer in its place.
---@class pi.event.user_bash: pi.Event
---@field command string
---@field excludeFromContext boolean
---@field cwd string

---@class pi.result.user_bash
---@field command? string
---@field block? boolean
---@field reason? string
---@field result? { output: string, exitCode?: integer }

---A run is about to begin. `message` is stored after the prompt; `systemPrompt` holds for the run.
---@class pi.event.before_agent_start: pi.Event
---@field messageType "user"|"custom"
---@field prompt? string
---@field images? pi.Content[]
---@field message? pi.Message
---@field systemPrompt string

---@class pi.result.before_agent_start
---@field message? pi.CustomMessage
---@field systemPrompt? string

---A run began.
---@class pi.event.agent_start: pi.Event

---A run ended. A retry may follow.
---@class pi.event.agent_end: pi.Event
---@field messages pi.Message[]
---@field willRetry boolean

---The agent is about to rest. Return entries to store, and `continue` for one more request.
---@class pi.event.agent_before_settle: pi.Event
---@field entries pi.Entry[]
---@field continue boolean

---@class pi.result.agent_before_settle
---@field entries? pi.Entry[]
---@field continue? boolean

---The agent has nothing more to do.
---@class pi.event.agent_settled: pi.Event
---@field aborted boolean

---A request is about to be built.
---@class pi.event.turn_start: pi.Event
---@field turnIndex integer

---An answer and its tool results are stored. Return entries to store, and `continue` for one more request.
---@class pi.event.turn_end: pi.Event
---@field turnIndex integer
---@field message pi.Message
---@field messageEntryId string
---@field toolResults pi.Message[]
---@field outcome "completed"|"aborted"|"error"
---@field entries pi.Entry[]
---@field continue boolean

---@class pi.result.turn_end
---@field entries? pi.Entry[]
---@field continue? boolean

---A message of any role began.
---@class pi.event.message_start: pi.Event
---@field message pi.Message

---A piece of the answer arrived.
---@class pi.event.message_update: pi.Event
---@field assistantMessageEvent table<string, any>
---@field usage pi.Usage

---A message is whole, and about to be stored. Return one of the same role to replace it.
---@class pi.event.message_end: pi.Event
---@field message pi.Message

---@class pi.result.message_end
---@field message? pi.Message

---The system prompt is being laid out. Return its sections in order; a new one needs `id` and `text`.
---@class pi.event.assemble: pi.Event
---@field sections pi.Section[]
---@field tools string[]
---@field cwd string

---@class pi.result.assemble
---@field sections? pi.Section[]

---History is about to be sent. Return the messages to send in its place; the session keeps its own.
---@class pi.event.context: pi.Event
---@field messages pi.Message[]

---@class pi.result.context
---@field messages? pi.Message[]

---A request is about to be sent. Returned headers are added, and false removes one. Keys are not shown.
---@class pi.event.before_provider_headers: pi.Event
---@field headers table<string, string>

---@class pi.result.before_provider_headers
---@field headers? table<string, string|false>

---The body of a request is ready, in the vendor's format. Return another to send in its place.
---@class pi.event.before_provider_request: pi.Event
---@field payload table<string, any>

---@class pi.result.before_provider_request
---@field payload? table<string, any>

---The vendor answered, well or not.
---@class pi.event.after_provider_response: pi.Event
---@field status integer
---@field headers table<string, string>

---An event arrived, in the vendor's format.
---@class pi.event.provider_stream_event: pi.Event
---@field provider string
---@field api string
---@field model string
---@field data any

---A tool call's turn has come; the guards are next.
---@class pi.event.tool_execution_start: pi.Event
---@field toolCallId string
---@field toolName string
---@field args table<string, any>
---@field parentToolCallId? string

---A tool is about to run. Block it, rewrite `input`, or give its `result`. An error here blocks it.
---@class pi.event.tool_call: pi.Event
---@field toolCallId string
---@field toolName string
---@field input table<string, any>
---@field parentToolCallId? string

---@class pi.result.tool_call
---@field block? boolean
---@field reason? string
---@field terminate? boolean
---@field input? table<string, any>
---@field result? string|pi.ToolOutput

---A running tool has progress to show.
---@class pi.event.tool_execution_update: pi.Event
---@field toolCallId string
---@field toolName string
---@field args table<string, any>
---@field partialResult pi.ToolOutput
---@field parentToolCallId? string

---A tool has run. Each field returned replaces that of its result.
---@class pi.event.tool_result: pi.Event
---@field toolCallId string
---@field toolName string
---@field input table<string, any>
---@field content pi.Content[]
---@field details? any
---@field isError boolean
---@field parentToolCallId? string

---@class pi.result.tool_result
---@field content? string|pi.Content[]
---@field details? any
---@field isError? boolean
---@field usage? pi.Usage

---A tool call has its final result.
---@class pi.event.tool_execution_end: pi.Event
---@field toolCallId string
---@field toolName string
---@field result pi.ToolOutput
---@field isError boolean
---@field durationMs? integer
---@field parentToolCallId? string

---Another model was chosen.
---@class pi.event.model_select: pi.Event
---@field model pi.Model
---@field previousModel? pi.Model
---@field source "set"|"cycle"

---Another thinking level was chosen.
---@class pi.event.thinking_level_select: pi.Event
---@field level string
---@field previousLevel string

---A dialog waits for the user.
---@class pi.event.ui_prompt_start: pi.Event
---@field kind string
---@field title string

---No dialog waits any longer.
---@class pi.event.ui_prompt_end: pi.Event
