-- One line for each call of a built-in tool. Ctrl+O brings back the usual look, and the model sees no difference.

---@param count integer
---@param noun string
---@param plural? string
---@return string
local function counted(count, noun, plural)
  return count .. " " .. (count == 1 and noun or plural or noun .. "s")
end

---The lines of a result, without the notes in brackets that end it.
---@param text string
---@return string[]
local function output(text)
  local lines = pi.text.lines(text)
  while #lines > 0 and (lines[#lines] == "" or lines[#lines]:find("^%[%u.*%]$")) do
    table.remove(lines)
  end
  return lines
end

---@param noun string
---@param plural? string
---@return fun(result: table): string
local function counting(noun, plural)
  return function(result)
    return counted(#output(result.text), noun, plural)
  end
end

---For each tool, what a call that went well came to.
---@type table<string, fun(result: table, args: table): string>
local OUTCOMES = {
  bash = counting("line"),
  grep = counting("line"),
  find = counting("file"),
  ls = counting("entry", "entries"),
  read = function(result)
    return result.text:match("^%[(image/%w+)%]$") or counted(#output(result.text), "line")
  end,
  write = function(_, args)
    return counted(#pi.text.lines(tostring(args.content)), "line")
  end,
  edit = function(result)
    local diff = "\n" .. (result.details and result.details.diff or "")
    return ("+%d -%d"):format(select(2, diff:gsub("\n%+", "")), select(2, diff:gsub("\n%-", "")))
  end,
}

---What a call is about, on one line.
---@param args table
---@return string
local function subject(args)
  local path, folder = tostring(args.path or "."), pi.cwd() .. "/"
  if path:sub(1, #folder) == folder then path = path:sub(#folder + 1) end
  local text = tostring(args.command or args.pattern or path)
  if args.pattern and args.path then text = text .. " in " .. path end
  return (pi.text.trim(text):gsub("%s+", " "))
end

---The last line that says anything, which is where a command's progress or an error is.
---@param result? table
---@return string
local function last_line(result)
  local lines = pi.text.lines(pi.text.trim(result and result.text or ""))
  return ((lines[#lines] or ""):gsub("^%[(.*)%]$", "%1"):gsub("^.*\r", ""):gsub("%s+", " "))
end

for name, outcome in pairs(OUTCOMES) do
  pi.register_renderer(name, function(view)
    if view.expanded then return nil end

    local args, result = view.args or {}, view.result
    local mark, color, note = "○", "dim", "not run"
    if view.running then
      mark, color, note = "●", "accent", last_line(result)
    elseif result and result.isError then
      mark, color, note = "✗", "error", last_line(result)
    elseif result then
      mark, color, note = "✓", "success", outcome(result, args)
    end

    -- The note may take half of the row, and whatever the subject leaves.
    local room, about = math.max(view.width - #name - 3, 2), subject(args)
    note = pi.text.fit(note == "" and "" or " · " .. note, math.max(math.floor(room / 2), room - pi.text.width(about)))
    local line = {
      { text = mark .. " ", fg = color },
      { text = name .. " ", fg = "toolTitle", bold = true },
      { text = pi.text.fit(about, room - pi.text.width(note)), fg = "muted" },
      { text = note, fg = color == "error" and "error" or "dim" },
    }
    return { line }
  end)
end
