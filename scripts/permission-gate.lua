-- Asks before each command that is not known to only read, each write outside the project, each tool that could
-- change something, and each host that `web_fetch` asks. When nobody can answer, the call is blocked. `/permissions`
-- shows and forgets what you allowed.
--
--   [scripts.permission-gate]
--   allow = ["cargo test *", "make", "write:/tmp/**", "tool:mcp docs", "tool:web_fetch docs.rs"]
--   ask = ["write:**/Cargo.toml", "tool:web_search"]
--   deny = ["git push *"]

local effects = require("guard.effects")
local paths = require("guard.paths")
local programs = require("guard.programs")

local ONCE, ALWAYS, REFUSE, EXPLAIN = "Allow once", "Always allow here: ", "Refuse", "Refuse, and say why"

---@param key "allow"|"ask"|"deny"
---@return string[]
local function setting(key)
  local rules = pi.settings("scripts.permission-gate." .. key, {})
  assert(type(rules) == "table", "scripts.permission-gate." .. key .. " must be a list of rules")
  return rules
end

---The rules that the user chose to keep for this project.
---@return string[]
local function kept()
  return pi.store.get(paths.project(), {})
end

---Whether the words from `from` on are those of the rule, in which a last `*` stands for any further words.
---@param rule string
---@param words string[]
---@param from integer
local function fits(rule, words, from)
  local wanted = pi.text.words(rule)
  local is_open = (" " .. rule):find(" %*$") ~= nil
  for index = 1, #wanted - (is_open and 1 or 0) do
    if wanted[index] ~= words[from + index - 1] then return false end
  end
  return is_open or #words - from + 1 == #wanted
end

---@param rule string
---@param effect guard.Effect
---@param anywhere? boolean also look behind `sudo`, `xargs`, `/bin/` and the like, and at a path as it was given
local function covers(rule, effect, anywhere)
  local glob, tool = rule:match("^write:(.+)"), rule:match("^tool:(.+)")
  if glob then
    if effect.kind ~= "write" then return false end
    local matches = paths.matcher { glob }
    return matches(paths.real(effect.text)) or anywhere and matches(effect.text)
  end
  if tool then
    return effect.kind == "tool" and fits(tool:gsub(" ?%*$", "") .. " *", pi.text.split(effect.text, " "), 1)
  end
  local words = programs.texts(effect.words or {})
  for from = 1, math.min(#words, anywhere and not effect.harmless and #words or 1) do
    if fits(rule, words, from) then return true end
    words[from] = words[from]:match("[^/]*$")
    if anywhere and fits(rule, words, from) then return true end
  end
  return false
end

---@param rules string[]
---@param effect guard.Effect
---@param anywhere? boolean
---@return string?
local function first_rule(rules, effect, anywhere)
  for _, rule in ipairs(rules) do
    if covers(rule, effect, anywhere) then return rule end
  end
end

---A rule that would allow this and its like: `cargo test *` for a subcommand, and else exactly this.
---@param effect guard.Effect
---@return string?
local function rule_for(effect)
  if effect.kind == "tool" then return "tool:" .. effect.text end
  if effect.kind == "write" then return "write:" .. paths.real(effect.text):gsub("[][*?{}\\]", "\\%0") end
  if effect.kind == "unclear" then return nil end
  local name, verb = table.unpack(programs.texts(effect.words))
  if programs.INTERPRETERS[name:match("([^/]-)[%d.]*$")] and (verb or "-"):find("^%-s?$") then return nil end
  local has_verb = verb and verb:find("^%l[%l-]*$") and name:find("^[%w./-]+$")
  if has_verb and not programs.RUNNERS[name] and not programs.CHANGERS[name] then return name .. " " .. verb .. " *" end
  for _, word in ipairs(effect.words) do
    if word.varies or word.glob then return nil end
  end
  return pi.text.quote(programs.texts(effect.words))
end

---@param effect guard.Effect
local function is_safe(effect)
  if effect.kind ~= "write" then return effect.harmless and not effect.sends end
  local is_inside = paths.within(paths.real(effect.text), paths.project())
  return is_inside and not paths.glob_test({ ".git", ".env", ".env.*" }, {})(effect.text)
end

---@class gate.Verdict
---@field denied? string the rule that forbids the call
---@field concerns string[] what the user has to agree to
---@field rules? string[] those that would settle all of the concerns, if there are such

---@param event { toolName: string, input: table<string, any> }
---@return gate.Verdict
local function judge(event)
  local found, verdict, seen = effects.of(event), { concerns = {}, rules = {} }, {}
  local function concern(text, rule)
    if not seen[text] then table.insert(verdict.concerns, text) end
    if not rule then verdict.rules = nil end
    if verdict.rules and not seen["rule " .. rule] then table.insert(verdict.rules, rule) end
    seen[text], seen["rule " .. (rule or "")] = true, true
  end
  for _, effect in ipairs(found) do
    local text = (effect.kind == "unclear" and "cannot judge" or effect.kind) .. ": " .. effect.text
    verdict.denied = verdict.denied or first_rule(setting("deny"), effect, true)
    if first_rule(setting("ask"), effect, true) then
      concern(text)
    elseif not (is_safe(effect) or first_rule(setting("allow"), effect) or first_rule(kept(), effect)) then
      concern(text, rule_for(effect))
    end
  end
  -- No rule covers this: a change there could switch the gate off.
  local config = effects.on_config(found)
  if config then concern("pi's own configuration: " .. config) end
  return verdict
end

---@param event { toolName: string, input: table<string, any>, agent?: string }
---@param verdict gate.Verdict
---@return string? refusal
local function ask(event, verdict)
  local call = type(event.input.command) == "string" and event.input.command or pi.json.encode(event.input)
  local who = event.agent and event.agent .. " to use " or ""
  local title = ("Allow %s%s?\n%s"):format(who, event.toolName, table.concat(verdict.concerns, "\n"))
  -- The whole call comes last, where a long one cannot push the concerns out of sight.
  if not title:find(call, 1, true) and event.toolName ~= "write" and event.toolName ~= "edit" then
    title = title .. "\n\n" .. call
  end
  local choices = { ONCE, REFUSE, EXPLAIN }
  if verdict.rules then table.insert(choices, 2, ALWAYS .. table.concat(verdict.rules, ", ")) end

  local choice = pi.ui.select(title, choices)
  if not choice or choice == REFUSE or choice == EXPLAIN then
    local why = choice == EXPLAIN and pi.ui.input("What should it do instead?")
    return why and "The user refused: " .. why or "The user refused. Do not try another way; ask what they want."
  elseif choice ~= ONCE then
    local rules = kept()
    pi.store.set(paths.project(), table.move(verdict.rules, 1, #verdict.rules, #rules + 1, rules))
  end
end

---@param event { toolName: string, input: table<string, any> }
---@return string? refusal
local function refusal(event)
  local verdict = judge(event)
  if verdict.denied then return ('The rule "%s" forbids this.'):format(verdict.denied) end
  if #verdict.concerns == 0 then return nil end
  if not pi.has_ui() then return "Nobody is here to allow this:\n" .. table.concat(verdict.concerns, "\n") end
  -- Child agents ask side by side, and one answer may settle the next question.
  return pi.lock("dialog", function()
    verdict = judge(event)
    return #verdict.concerns > 0 and ask(event, verdict) or nil
  end)
end

pi.on("tool_call", function(event)
  local reason = refusal(event)
  return reason and { block = true, reason = reason }
end)

pi.register_command("permissions", {
  description = "Show and forget what is always allowed in this project",
  handler = function()
    local rules = kept()
    if #rules == 0 then return pi.ui.notify("You have kept no rules for this project.") end
    local choice = pi.ui.select("Always allowed here. Choose one to forget it.", rules)
    for index = #rules, 1, -1 do
      if rules[index] == choice then table.remove(rules, index) end
    end
    if choice then pi.store.set(paths.project(), rules) end
  end,
})
