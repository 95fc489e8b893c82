-- Writes the summary that stands in for older history, and that of a branch left in /tree. It is asked only when no
-- other script has answered. `pi eject compaction` gives you this file, and `/compact --preview` tries a change.

local SYSTEM = [[
You keep the notes of a coding session. The agent will lose the transcript that you are shown and go on from your notes alone. Do not answer or continue the transcript: only write the notes.]]

local FORM = [[
Write the notes in Markdown under these headings, leaving out any that would be empty:

## Task - what the user wants, with their constraints and preferences in their own words
## Done - what was changed or found, and which decisions were taken and why
## Open - what was under way, what failed, and what comes next

Keep paths, names, commands and error messages exact. Carry over all of the earlier notes that still holds.]]

local RESULT_LIMIT = 2000 -- characters of each tool result; the agent can read a file again
local SMALLEST_PIECE = 200 -- tokens

---The longest start of `text` from `from` on that fits in `tokens`, ending at a line's end if it can.
---@param text string
---@param from integer
---@param tokens integer
---@return string
local function piece_of(text, from, tokens)
  local bytes = tokens * 5
  while true do
    local past = math.min(from + bytes, #text + 1)
    local piece = text:sub(from, utf8.offset(text, 0, past) - 1)
    if pi.context.estimate(piece) <= tokens then
      local last_line = piece:reverse():find("\n", 1, true)
      local whole_lines = past <= #text and last_line and last_line < #piece / 2
      return whole_lines and piece:sub(1, -last_line) or piece
    end
    bytes = math.floor(bytes * 0.8)
  end
end

---Folds a transcript of any length into notes, a piece at a time, each small enough for the model's window.
---@param messages pi.Message[]
---@param notes? string what is known already
---@param focus? string the user's instructions
---@param settings { model?: string, reserveTokens: integer }
---@return string
local function summarise(messages, notes, focus, settings)
  local window = assert(pi.get_model(settings.model), "there is no model to summarise with").contextWindow
  local max_tokens = math.floor(math.max(math.min(settings.reserveTokens, window / 4) * 0.8, window / 16, 256))
  local request = FORM .. (focus and "\n\nThe user asks of these notes: " .. focus or "")
  local transcript = pi.text.transcript(messages, { max_result = RESULT_LIMIT })

  local from, share = 1, 0.85 -- of the free room; the rest allows for the estimate's error
  repeat
    local earlier = notes and "<earlier-notes>\n" .. notes .. "\n</earlier-notes>\n\n" or ""
    local room = math.floor((window - max_tokens - pi.context.estimate(SYSTEM .. earlier .. request)) * share)
    local piece = piece_of(transcript, from, math.max(room, SMALLEST_PIECE))
    local ok, answer = pcall(pi.llm.complete, {
      model = settings.model,
      system = SYSTEM,
      prompt = earlier .. "<transcript>\n" .. piece .. "\n</transcript>\n\n" .. request,
      max_tokens = max_tokens,
    })
    if ok then
      assert(answer.stopReason ~= "length", "the summary was cut off by the length limit")
      assert(answer.text:find("%S"), "the summary is empty")
      notes, from = answer.text, from + #piece
    elseif tostring(answer):find("overflow:", 1, true) and #piece > SMALLEST_PIECE * 5 then
      share = share * pi.context.estimate(piece) / room / 2 -- the real window is smaller than the stated one
    else
      error(answer, 0)
    end
  until ok and from > #transcript
  return notes --[[@as string]]
end

---The files that the messages read and changed, added to those of the last summary.
---@param messages pi.Message[]
---@param known? { readFiles?: string[], modifiedFiles?: string[] }
---@return { readFiles: string[], modifiedFiles: string[] }
local function files_of(messages, known)
  ---@type table<string, boolean>
  local changed = {}
  for _, path in ipairs(known and known.readFiles or {}) do
    changed[path] = false
  end
  for _, path in ipairs(known and known.modifiedFiles or {}) do
    changed[path] = true
  end
  for _, message in ipairs(messages) do
    for _, block in ipairs(message.role == "assistant" and message.content or {}) do
      local path = block.type == "toolCall" and block.arguments.path
      if type(path) == "string" and (block.name == "read" or block.name == "edit" or block.name == "write") then
        changed[path] = changed[path] or block.name ~= "read"
      end
    end
  end
  local files = { readFiles = {}, modifiedFiles = {} }
  for path, was_changed in pairs(changed) do
    table.insert(was_changed and files.modifiedFiles or files.readFiles, path)
  end
  table.sort(files.readFiles)
  table.sort(files.modifiedFiles)
  return files
end

local CHANGED = "\n\n## Files changed\n"

---@param notes string
---@param files { modifiedFiles: string[] }
---@return string
local function with_files(notes, files)
  local listed = { table.unpack(files.modifiedFiles, 1, math.min(#files.modifiedFiles, 100)) }
  return #listed == 0 and notes or notes .. CHANGED .. table.concat(listed, "\n")
end

pi.on("session_before_compact", function(event)
  local plan = event.preparation
  local files = files_of(plan.messagesToSummarize, plan.previousDetails)
  local earlier = plan.previousSummary and plan.previousSummary:gsub(CHANGED .. ".*", "")
  local notes = summarise(plan.messagesToSummarize, earlier, event.customInstructions, plan.settings)
  return { compaction = { summary = with_files(notes, files), details = files } }
end)

pi.on("session_before_tree", function(event)
  local plan = event.preparation
  if plan.userWantsSummary and #plan.messagesToSummarize > 0 then
    local files = files_of(plan.messagesToSummarize)
    local notes = summarise(plan.messagesToSummarize, nil, plan.customInstructions, plan.settings)
    return { summary = { summary = with_files(notes, files), details = files } }
  end
end)
