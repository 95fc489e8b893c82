-- Notes that last across sessions. The model saves them, and those that share rare words with your prompt come back
-- with it, in view and once a conversation. They are lines of two Markdown files, one for this project and one for
-- everywhere; `/memory` and `/memory global` edit them.

---@alias memory.Note { text: string, file: string, score?: number }

local NOTE_LIMIT = 300 -- characters
local RECALL_TOKENS = 110 -- with one prompt
local FOUND_LIMIT = 20
local COMMON = [[about after all also and any are been before but can could did does for from get had has have how
  into its just let like make more need not now one only our out please should some than that the their them then
  there these they this use used uses using want was were what when where which who why will with would you your]]

---@param global? boolean
---@return string
local function file_of(global)
  local paths = pi.paths()
  local project = paths.repository or pi.cwd()
  local name = global and "global" or project:match("[^/]*$") .. "-" .. pi.text.sha256(project):sub(1, 8)
  return paths.data .. "/memory/" .. name .. ".md"
end

---@param line string
---@return string? # nil for a blank line or a heading
local function note_in(line)
  local text = pi.text.trim(pi.regex.replace(line, [[^\x{feff}?\s*([-*]\s|#+\s.*)?]], ""))
  return text ~= "" and text or nil
end

---@return memory.Note[] # the oldest first
local function all_notes()
  local notes = {}
  for _, file in ipairs { file_of(true), file_of() } do
    for _, line in ipairs(pi.text.lines(pi.fs.read(file) or "")) do
      local text = note_in(line)
      if text then table.insert(notes, { text = text, file = file }) end
    end
  end
  return notes
end

---The set of a text's words, without their usual endings. In scripts that have no spaces, pairs of characters count.
---@param text string
---@return table<string, true>
local function words_of(text)
  local words = {}
  for _, word in ipairs(pi.regex.split(text:lower(), [=[[\W_]+]=])) do
    if word:find("[\227-\233]") then
      for first, second in word:gmatch("([\227-\233]..)()") do
        words[first .. word:sub(second, second + 2)] = true
      end
    elseif #word > 2 then
      words[#word > 4 and word:gsub("ing$", ""):gsub("ed$", ""):gsub("s$", ""):gsub("e$", "") or word] = true
    end
  end
  return words
end

local common = words_of(COMMON)

---The notes that share a word with `text`, best first. The fewer notes have a word, the more it counts.
---@param text string
---@return memory.Note[]
local function relevant(text)
  local notes, wanted, holders = all_notes(), words_of(text:sub(1, 4000)), {}
  for _, note in ipairs(notes) do
    for word in pairs(words_of(note.text)) do
      if wanted[word] and not common[word] then
        holders[word] = holders[word] or {}
        table.insert(holders[word], note)
      end
    end
  end
  for _, sharing in pairs(holders) do
    for _, note in ipairs(sharing) do
      note.score = (note.score or 0) + math.floor(1000 * math.log(1 + #notes / #sharing))
    end
  end
  local found = {}
  for number, note in ipairs(notes) do
    if note.score then
      note.score = note.score + number / (#notes + 1) -- of equals, the newer
      table.insert(found, note)
    end
  end
  table.sort(found, function(a, b)
    return a.score > b.score
  end)
  return found
end

local actions = {}

function actions.save(text, global)
  assert(utf8.len(text) <= NOTE_LIMIT, "a note is one fact, in at most " .. NOTE_LIMIT .. " characters")
  assert(pi.context.estimate("\n- " .. text) <= RECALL_TOKENS, "that note is too long to be recalled; shorten it")
  local file = file_of(global)
  local old = pi.fs.read(file) or ""
  if not (old .. "\n"):find("- " .. text .. "\n", 1, true) then
    pi.fs.append(file, (old:find("[^\n]$") and "\n" or "") .. "- " .. text .. "\n")
  end
  return "Saved."
end

function actions.search(text)
  local lines = {}
  for _, note in ipairs { table.unpack(relevant(text), 1, FOUND_LIMIT) } do
    table.insert(lines, "- " .. note.text)
  end
  return #lines > 0 and table.concat(lines, "\n") or "No note matches."
end

---Removes the note that is `text`, or else the only one that contains it.
function actions.forget(text)
  local found = {}
  for _, note in ipairs(all_notes()) do
    if note.text == text then
      found = { note }
      break
    elseif note.text:find(text, 1, true) then
      table.insert(found, note)
    end
  end
  assert(#found == 1, #found .. " notes contain that text; quote exactly one")
  local kept = {}
  for _, line in ipairs(pi.text.lines(pi.fs.read(found[1].file) or "")) do
    if note_in(line) ~= found[1].text then table.insert(kept, line .. "\n") end
  end
  pi.fs.write(found[1].file, table.concat(kept))
  return "Forgot: " .. found[1].text
end

pi.register_tool {
  name = "memory",
  description = "Notes for later sessions, one lasting fact each. Relevant ones come back by themselves.",
  parameters = {
    type = "object",
    properties = {
      action = { type = "string", enum = { "save", "search", "forget" } },
      text = { type = "string" },
      global = { type = "boolean", description = "For all projects" },
    },
    required = { "action", "text" },
  },
  execute = function(args)
    local text = pi.text.trim((args.text:gsub("%s+", " ")))
    assert(text ~= "", "the text is empty")
    return actions[args.action](text, args.global)
  end,
}

---What was recalled on this branch since its last compaction.
---@return string
local function in_context()
  local compaction = pi.session.branch({ type = "compaction", last = 1 })[1]
  local texts = {}
  for _, entry in ipairs(pi.session.branch { custom_type = "memory" }) do
    if not compaction or entry.timestamp > compaction.timestamp then
      table.insert(texts, pi.text.of(entry.content) .. "\n")
    end
  end
  return table.concat(texts)
end

-- A message after the prompt, and not a part of the system prompt, so that the vendor's cache holds.
pi.on("before_agent_start", function(event)
  local notes = relevant(event.prompt or "")
  local known, lines = #notes > 0 and in_context() or "", ""
  for _, note in ipairs { table.unpack(notes, 1, FOUND_LIMIT) } do
    local line = "\n- " .. note.text
    if
      not (known .. lines .. "\n"):find(line .. "\n", 1, true) and pi.context.estimate(lines .. line) <= RECALL_TOKENS
    then
      lines = lines .. line
    end
  end
  if lines ~= "" then
    return { message = { customType = "memory", content = "Notes from earlier sessions:" .. lines, display = true } }
  end
end)

pi.register_command("memory", {
  description = "Edit the notes of this project, or those for all",
  hint = "[global]",
  handler = function(args)
    if args ~= "" and args ~= "global" then return pi.ui.notify("Use /memory or /memory global", "warning") end
    local file = file_of(args == "global")
    local old = pi.fs.read(file) or ""
    local new = pi.ui.editor("Notes, one a line", old)
    if new and new ~= old then
      -- What was saved while the editor was open stays.
      local now = pi.fs.read(file) or ""
      local added = now:sub(1, #old) == old and now:sub(#old + 1) or ""
      pi.fs.write(file, new:gsub("\n*$", "\n", 1) .. added)
      pi.ui.notify("Saved to " .. file)
    end
  end,
})
