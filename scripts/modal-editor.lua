-- Vim's keys in the editor. Esc leaves insert mode; a second Esc stops the agent, as it always does.
-- A position is the number of bytes before it, as the caret is.

---@alias vim.Move fun(text: string, at: integer, char: string): integer?

local inserting = true
local pending = "" -- the keys of a command that is not yet whole
local register = { text = "", linewise = false }
local last_find = nil ---@type string?
local last_change = nil ---@type { keys: string, typed: string }?
local insertion = nil ---@type { at: integer, length: integer }?

---@param text string
---@param at integer
---@return string
local function char_at(text, at)
  return text:match("^[^\128-\191][\128-\191]*", at + 1) or ""
end

---Whether a position is inside what shows as one character.
local function is_within(text, at)
  local char = char_at(text, at)
  return at > 0 and at < #text and (char == "" or (#char > 1 and pi.text.width(char) == 0))
end

---The position one character on (1) or back (-1).
local function step(text, at, direction)
  repeat
    at = at + direction
  until not is_within(text, at)
  return math.max(0, math.min(at, #text))
end

local function line_start(text, at)
  return (text:sub(1, at):match("^.*\n()") or 1) - 1
end

local function line_end(text, at)
  return (text:find("\n", at + 1, true) or #text + 1) - 1
end

local function first_word(text, at)
  return text:match("^[ \t]*()", line_start(text, at) + 1) - 1
end

---The kind of the byte after a position. With `big`, all that is not blank is one kind.
local function kind(text, at, big)
  local byte = text:sub(at + 1, at + 1)
  if at < 0 or not byte:find("%S") then return "blank" end
  return (big or byte:find("[%w_\128-\255]")) and "word" or "sign"
end

---Goes on (1) or back (-1) over the bytes of one kind.
local function skip(text, at, direction, wanted, big)
  local ahead = direction > 0 and 0 or -1
  while at + ahead >= 0 and at + ahead < #text and kind(text, at + ahead, big) == wanted do
    at = at + direction
  end
  return at
end

---@type table<string, { move: vim.Move, inclusive?: boolean, linewise?: boolean }>
local MOTIONS = {
  ["0"] = { move = line_start },
  ["^"] = { move = first_word },
  ["$"] = { move = line_end },
}

---@param key string
---@param traits table
---@param move vim.Move
local function motion(key, traits, move)
  traits.move = move
  MOTIONS[key] = traits
end

motion("h", {}, function(text, at)
  return math.max(step(text, at, -1), line_start(text, at))
end)
motion("l", {}, function(text, at)
  return math.min(step(text, at, 1), line_end(text, at))
end)
motion("j", { linewise = true }, function(text, at)
  return line_end(text, at) < #text and line_end(text, at) + 1 or nil
end)
motion("k", { linewise = true }, function(text, at)
  return line_start(text, at) > 0 and line_start(text, at) - 1 or nil
end)
motion("gg", { linewise = true }, function(text)
  return first_word(text, 0)
end)
motion("G", { linewise = true }, function(text)
  return first_word(text, #text)
end)

motion("line", { linewise = true }, function(text, _, number)
  local at = 0
  for _ = 2, tonumber(number) do
    at = MOTIONS.j.move(text, at, "") or at
  end
  return first_word(text, at)
end)

for _, big in ipairs({ false, true }) do
  motion(big and "W" or "w", {}, function(text, at)
    return skip(text, skip(text, at, 1, kind(text, at, big), big), 1, "blank")
  end)
  motion(big and "B" or "b", {}, function(text, at)
    at = skip(text, at, -1, "blank")
    return skip(text, at, -1, kind(text, at - 1, big), big)
  end)
  motion(big and "E" or "e", { inclusive = true }, function(text, at)
    at = skip(text, step(text, at, 1), 1, "blank")
    return step(text, skip(text, at, 1, kind(text, at, big), big), -1)
  end)
end

for key, way in pairs({ f = 1, t = 1, F = -1, T = -1 }) do
  local stops_short = key:lower() == "t"
  motion(key, { inclusive = way > 0 }, function(text, at, char)
    local edge = way > 0 and line_end(text, at) or line_start(text, at)
    at = stops_short and at ~= edge and step(text, at, way) or at
    while at ~= edge do
      at = step(text, at, way)
      if char_at(text, at) == char then return stops_short and step(text, at, -way) or at end
    end
  end)
end

local PAIRS = { b = "()", B = "{}" }
for pair in ([[() [] {} <> "" '' ``]]):gmatch("%S+") do
  PAIRS[pair:sub(1, 1)], PAIRS[pair:sub(2)] = pair, pair
end

motion("%", { inclusive = true }, function(text, at)
  local place, bracket = text:match("^[^\n%[%](){}]*()([%[%](){}])", at + 1)
  if not place then return nil end
  local first, last = text:find("%b" .. PAIRS[bracket])
  while first and first ~= place and last ~= place do
    first, last = text:find("%b" .. PAIRS[bracket], first + 1)
  end
  return first and first + last - place - 1
end)

---The ends of a text object, such as `iw` or `a(`.
---@return integer? from, integer? to
local function object(text, at, around, name)
  if name:lower() == "w" then
    local wanted, big = kind(text, at, name == "W"), name == "W"
    local from = math.max(skip(text, at, -1, wanted, big), line_start(text, at))
    local to = math.min(skip(text, at, 1, wanted, big), line_end(text, at))
    if around and not text:find("^[ \t]", to + 1) then
      from = math.max(skip(text, from, -1, "blank"), line_start(text, at))
    end
    return from, around and text:match("^[ \t]*()", to + 1) - 1 or to
  end

  local pair = PAIRS[name]
  if not pair then return nil end
  -- The innermost pair around the caret, or else the next one. Quotes pair up from the start of the line.
  local is_quote, inset = pair:sub(1, 1) == pair:sub(2), around and 0 or 1
  local from, to
  local first, last = text:find("%b" .. pair, is_quote and line_start(text, at) + 1 or 1)
  while first and last and (first <= at + 1 or not from) do
    if last > at then
      from, to = first - 1 + inset, last - inset
    end
    first, last = text:find("%b" .. pair, (is_quote and last or first) + 1)
  end
  return from, to
end

local function show_mode()
  local mode = inserting and { text = "INSERT", fg = "dim" } or { text = "NORMAL", fg = "accent", bold = true }
  pi.ui.set_status("mode", { mode, { text = " " .. pending, fg = "muted" } })
end

---Sets the text and the caret, which in normal mode rests on a character.
local function put(text, at, insert)
  if not insert and at == line_end(text, at) and at > line_start(text, at) then at = step(text, at, -1) end
  inserting, insertion = insert or false, insert and { at = at, length = #text } or nil
  pi.ui.set_editor_text(text, at)
end

---Deletes, changes or yanks the text between two positions, or the lines that they are on.
local function operate(operator, text, from, to, linewise)
  local at = from
  if linewise then
    from, to = line_start(text, from), line_end(text, to)
  end
  if linewise or to > from then register = { text = text:sub(from + 1, to), linewise = linewise } end
  if operator == "y" then
    return put(text, at)
  elseif linewise and operator == "d" then -- a line break goes too
    from, to = to == #text and math.max(from - 1, 0) or from, to + 1
  end
  text = text:sub(1, from) .. text:sub(to + 1)
  put(text, linewise and first_word(text, from) or from, operator == "c")
end

local function paste(text, at, count, after)
  local lines, piece = register.linewise, register.text
  if lines then
    at, piece = after and line_end(text, at) or line_start(text, at), after and "\n" .. piece or piece .. "\n"
  elseif after then
    at = math.min(step(text, at, 1), line_end(text, at))
  end
  text = text:sub(1, at) .. piece:rep(count) .. text:sub(at + 1)
  put(text, lines and first_word(text, after and at + 1 or at) or step(text, at + #piece * count, -1))
end

---The position `count` characters on, if the line has so many.
local function on_line(text, at, count)
  for _ = 1, count do
    if at == line_end(text, at) then return nil end
    at = step(text, at, 1)
  end
  return at
end

---Commands that are short for others.
local SHORT = { x = "dl", X = "dh", s = "cl", S = "cc", D = "d$", C = "c$", Y = "yy", [" "] = "l" }
---The motion after which each begins to insert.
local INSERTS = { a = "l", A = "$", I = "^" }
local OPPOSITE = { f = "F", F = "f", t = "T", T = "t" }

---Commands that take no motion.
---@type table<string, fun(text: string, at: integer, count: integer)>
local COMMANDS = {
  i = function(text, at)
    put(text, at, true)
  end,
  o = function(text, at)
    at = line_end(text, at)
    put(text:sub(1, at) .. "\n" .. text:sub(at + 1), at + 1, true)
  end,
  O = function(text, at)
    at = line_start(text, at)
    put(text:sub(1, at) .. "\n" .. text:sub(at + 1), at, true)
  end,
  p = function(text, at, count)
    paste(text, at, count, true)
  end,
  P = paste,
  J = function(text, at, count)
    for _ = 1, math.max(count - 1, 1) do
      if line_end(text, at) == #text then break end
      at = line_end(text, at)
      local rest = text:match("^\n[ \t]*(.*)", at + 1)
      local needs_space = rest:find("^[^\n)]") and kind(text, at - 1) ~= "blank"
      text = text:sub(1, at) .. (needs_space and " " or "") .. rest
    end
    put(text, at)
  end,
  ["~"] = function(text, at, count)
    local to = on_line(text, at, count) or line_end(text, at)
    local swapped = text:sub(at + 1, to):gsub("%a", function(letter)
      return letter == letter:lower() and letter:upper() or letter:lower()
    end)
    put(text:sub(1, at) .. swapped .. text:sub(to + 1), to)
  end,
}

---Keys that the editor carries out itself: it knows where rows wrap, and the prompts before this one.
local ACTIONS = { u = "tui.editor.undo", j = "tui.editor.cursorDown", k = "tui.editor.cursorUp" }

---Moves the caret, or lets an operator work on the text that the motion crosses.
local function travel(operator, name, char, count, text, at)
  local is_change_of_word = operator == "c" and name:lower() == "w" and kind(text, at) ~= "blank"
  local how, to = MOTIONS[name], at
  for _ = 1, count do
    to = how.move(text, to, char) or (how.linewise and to ~= at and to)
    if not to then return end
  end
  if operator == "" then
    return put(text, to)
  elseif is_change_of_word then -- as in Vim, the space after it stays
    to = skip(text, to, -1, "blank")
  elseif name:lower() == "w" then
    to = math.min(to, line_end(text, math.max(at, skip(text, to, -1, "blank"))))
  elseif how.inclusive then
    at, to = math.min(at, to), step(text, math.max(at, to), 1)
  end
  operate(operator, text, math.min(at, to), math.max(at, to), how.linewise)
end

---The count that some keys start with, and the keys after it.
---@return integer, string
local function counted(keys)
  local digits = keys:match("^[1-9]%d*") or ""
  return math.floor(math.min(tonumber(digits) or 1, 999)), keys:sub(#digits + 1)
end

---Carries out `[count] [operator] [count] command`.
---@param keys string
---@return boolean whole False while more keys are needed.
local function run(keys)
  local times, command = counted(keys)
  local operator, target = (SHORT[command] or command):match("^([dcy]?)(.*)$")
  local more, rest = counted(target)
  local count = math.min(times * more, 999)
  if last_find and (rest == ";" or rest == ",") then
    rest = rest == ";" and last_find or last_find:gsub("^.", OPPOSITE)
  elseif OPPOSITE[rest:sub(1, 1)] and #rest > 1 then
    last_find = rest
  end

  local head, char = rest:sub(1, 1), rest:sub(2)
  local takes_char = OPPOSITE[head] or head == "g" or head:find(operator == "" and "r" or "[ia]")
  if rest == "" or (takes_char and char == "") then return false end

  local text, at = pi.ui.get_editor_text(), pi.ui.get_caret()
  if operator == "" and ACTIONS[rest] then
    for _ = 1, count do
      pi.run_action(ACTIONS[rest])
    end
    put(pi.ui.get_editor_text(), pi.ui.get_caret())
    return true
  elseif (rest == "G" or rest == "gg") and keys:find("%d") then -- the count names a line
    travel(operator, "line", tostring(count), 1, text, at)
  elseif MOTIONS[rest] or OPPOSITE[head] then
    travel(operator, MOTIONS[rest] and rest or head, char, count, text, at)
  elseif rest == operator then
    local to = at
    for _ = 2, count do
      to = MOTIONS.j.move(text, to, "") or to
    end
    operate(operator, text, at, to, true)
  elseif operator ~= "" then
    local from, to = object(text, at, head == "a", char)
    if head:find("[ia]") and from then operate(operator, text, from, to) end
  elseif INSERTS[rest] then
    put(text, MOTIONS[INSERTS[rest]].move(text, at, ""), true)
  elseif COMMANDS[rest] then
    COMMANDS[rest](text, at, count)
  elseif head == "r" and on_line(text, at, count) then
    put(text:sub(1, at) .. char:rep(count) .. text:sub(on_line(text, at, count) + 1), at + #char * (count - 1))
  end
  if inserting or pi.ui.get_editor_text() ~= text then last_change = { keys = keys, typed = "" } end
  return true
end

---Notes what was typed, for `.`, and steps back on to its last character.
local function leave_insert_mode()
  local text, at = pi.ui.get_editor_text(), pi.ui.get_caret()
  if last_change and insertion and at - insertion.at == #text - insertion.length then
    last_change.typed = text:sub(insertion.at + 1, at)
  end
  put(text, MOTIONS.h.move(text, at, ""))
end

local function repeat_change()
  local change = last_change
  if change and run(change.keys) and inserting then
    pi.ui.insert_text(change.typed)
    leave_insert_mode()
  end
end

---@param event { key: string, text?: string }
---@return boolean kept
local function press(event)
  local typed = event.key == "backspace" and "h" or event.text
  if inserting then
    leave_insert_mode()
  elseif not typed then -- Esc gives up half a command; all other keys are the editor's
    local gives_up = event.key == "escape" and pending ~= ""
    inserting, pending = event.key == "enter" or event.key == "alt+enter", ""
    return gives_up
  elseif pending == "" and typed:find("[/!@]") and pi.ui.get_editor_text() == "" then
    inserting = true
    return false
  elseif pending == "" and typed == "." then
    repeat_change()
  else
    pending = run(pending .. typed) and "" or pending .. typed
  end
  return true
end

pi.ui.on_key(function(event)
  if inserting and event.key ~= "escape" then return false end
  local kept = press(event)
  show_mode()
  return kept
end)

pi.on("session_start", show_mode)
