-- Works out what a tool call would do, so that each guard only has to say what it allows.

local paths = require("guard.paths")
local programs = require("guard.programs")
local shell = require("guard.shell")

---@class guard.Effect
---@field kind "write"|"run"|"tool"|"unclear"
---@field text string the path, the simple command, the tool's name, or why the command is unclear
---@field words? guard.Word[] of a command
---@field harmless? boolean it is known to change nothing
---@field sends? boolean it changes nothing here, but can carry data to a host of the model's choice
---@field changes? string[] the paths that it looks set to change
---@field mentions? string[] all else in it that could be a path

---Bundled tools that touch none of the user's files themselves. What jobs and subagents do passes the guards again.
local HARMLESS = { background = true, memory = true, plan = true, subagent = true }
local NOWHERE = { ["/dev/null"] = true, ["/dev/stdout"] = true, ["/dev/stderr"] = true }

---@param text string a path as the shell would see it
---@param folders string[] where the shell may be
---@param into string[]
---@return string[]
local function resolve(text, folders, into)
  text = text:gsub("^%${?HOME}?/", "~/")
  for _, folder in ipairs(folders) do
    table.insert(into, pi.fs.resolve(text:find("^[/~]") and text or "./" .. text, folder))
  end
  return into
end

---Whatever could be a path in a piece of code, as in `python -c "open('.pi/init.lua', 'w')"`.
---@param text string
---@param folders string[]
---@return string[]
local function mentioned(text, folders)
  local found, seen = {}, {}
  for token in text:gmatch("[^%s'\"`=,:;()<>|&]+") do
    if not seen[token] and #token < 4096 then resolve(token, folders, found) end
    seen[token] = true
  end
  return found
end

---@param word guard.Word
local function is_exact(word)
  -- After a link, `..` does not lead where it seems to.
  return not word.varies and not word.glob and not ("/" .. word.text .. "/"):find("/%.%./")
end

---The folders in which the parts of a command may run.
---@param command string
---@param parts guard.Part[]
---@return string[] folders
---@return boolean is_sure false unless there is no `cd`, or just a plain one at the start
local function folders_of(command, parts)
  local folders, is_sure = { paths.cwd() }, true
  for index, part in ipairs(parts) do
    local name, target = part.words[1] and part.words[1].text, part.words[2]
    if name == "cd" or name == "pushd" or name == "popd" then
      local is_plain = #part.words == 2 and is_exact(target) and not target.text:find("^%-")
      is_sure = is_sure and index == 1 and is_plain and command:find("^%s*cd%s") ~= nil
      if target and #folders < 8 then resolve(target.text, { folders[#folders] }, folders) end
    end
  end
  return folders, is_sure
end

---@param command string
---@return guard.Effect[]
local function of_command(command)
  local parts, obstacle = shell.split(command)
  if not parts then
    local text, targets = "a command with " .. obstacle, {}
    for target in command:gmatch(">[>|]?[ \t]*([^%s;&|<>]+)") do
      resolve(target:gsub("['\"]", ""), { paths.cwd() }, targets)
    end
    return { { kind = "unclear", text = text, changes = targets, mentions = mentioned(command, { paths.cwd() }) } }
  end
  local effects = {}
  local folders, is_sure = folders_of(command, parts)

  ---@param word guard.Word
  local function write(word)
    if NOWHERE[word.text] then return end
    local is_absolute = word.text:find("^[/~]")
    local targets = resolve(word.text, is_absolute and { "/" } or folders, {})
    if not is_exact(word) or not (is_sure or is_absolute) then
      return table.insert(effects, { kind = "unclear", text = "a write to " .. word.text, changes = targets })
    end
    for _, path in ipairs(targets) do
      table.insert(effects, { kind = "write", text = path, changes = { path } })
    end
  end

  ---@param words guard.Word[]
  ---@param input? string
  local function run(words, input)
    local texts = programs.texts(words)
    local effect = { kind = "run", text = table.concat(texts, " "), words = words, changes = {} }
    table.insert(effects, effect)
    if programs.only_reads(words) then
      effect.harmless = true
    elseif programs.WRITERS[texts[1]] and not effect.text:gsub(" %-[ap]%f[ ]", ""):find(" %-") then
      effect.harmless = true -- all that it does is in these writes
      for index = 2, #words do
        if not texts[index]:find("^%-") then write(words[index]) end
      end
    else
      local only_records = texts[1] == "git" and (texts[2] == "add" or texts[2] == "commit")
      effect.mentions = not only_records and mentioned(effect.text .. " " .. (input or ""), folders) or nil
      for _, text in ipairs(programs.targets(texts)) do
        resolve(text, folders, effect.changes)
      end
    end
  end

  for _, part in ipairs(parts) do
    if #part.words > 0 then run(part.words, part.input) end
    for _, output in ipairs(part.outputs) do
      write(output)
    end
  end
  return effects
end

local effects = {}

---The host that `web_fetch` would ask.
---@param address any
---@return string?
function effects.host(address)
  address = tostring(address)
  return (pi.url.parse(address:find("^%a[%w+.-]*://") and address or "https://" .. address) or {}).host
end

---Any tool's `command` is taken for a shell command.
---@param event { toolName: string, input: table<string, any> }
---@return guard.Effect[]
function effects.of(event)
  local name, input = event.toolName, event.input
  if name == "write" or name == "edit" then
    local path = pi.fs.resolve(input.path, paths.cwd())
    return { { kind = "write", text = path, changes = { path } } }
  end
  if name == "bash" then return of_command(input.command) end
  if name == "web_fetch" then
    return { { kind = "tool", text = "web_fetch " .. (effects.host(input.url) or "?"), harmless = true, sends = true } }
  end

  local harmless = HARMLESS[name] or name == "mcp" and (input.tool or "") == ""
  for _, tool in ipairs(pi.get_tools()) do
    harmless = harmless or tool.name == name and tool.readOnly
  end
  local text = name == "mcp" and input.tool and ("mcp %s %s"):format(input.server, input.tool) or name
  local found = not HARMLESS[name] and type(input.command) == "string" and of_command(input.command) or {}
  local named = not harmless and type(input.path) == "string" and { pi.fs.resolve(input.path, paths.cwd()) } or nil
  table.insert(found, { kind = "tool", text = text, harmless = harmless, changes = named })
  return found
end

---The first path of pi's own configuration that one of `list` changes, or names and might change.
---@param list guard.Effect[]
---@return string?
function effects.on_config(list)
  local is_config
  for _, effect in ipairs(list) do
    for _, field in ipairs({ "changes", "mentions" }) do
      for _, path in ipairs(effect[field] or {}) do
        is_config = is_config or paths.config_test()
        local is_skill_in_use = field == "mentions" and path:find("/skills/", 1, true)
        if not is_skill_in_use and is_config(path) then return path end
      end
    end
  end
end

---A `tool_call` result that keeps the model from changing pi's configuration, and with it the guards.
---@param list guard.Effect[]
---@return { block: true, reason: string }?
function effects.keep_config(list)
  local path = effects.on_config(list)
  return path and { block = true, reason = path .. " is part of pi's configuration, which only the user may change." }
end

return effects
