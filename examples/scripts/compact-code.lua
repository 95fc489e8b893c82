-- Code-aware compaction. The model summarises only the talk. For the code, the summary gets an outline of each file
-- that was changed, read from the disk as it is now.

local ASK = "Summarise this coding session: the task, the decisions, and what is still open. Quote no code."
local DEFINITION =
  [[(?m)^\s*(?:(?:pub|export|default|async|local)\S* )*(?:fn|def|func|function|class|struct|enum|trait) .*]]
local MOST_DEFINITIONS = 40 -- of each file

---@param path string
---@return string
local function outline(path)
  local lines = { "### File " .. path }
  local is_readable, code = pcall(pi.fs.read, path)
  for _, found in ipairs(pi.regex.find_all(is_readable and code or "", DEFINITION)) do
    lines[#lines + 1] = #lines <= MOST_DEFINITIONS and "- " .. pi.text.fit(pi.text.trim(found.text), 120) or nil
  end
  return table.concat(lines, "\n")
end

pi.on("session_before_compact", function(event)
  local plan = event.preparation
  ---@type string[]
  local changed = plan.previousDetails and plan.previousDetails.modifiedFiles or {}
  local known = {}
  for _, path in ipairs(changed) do
    known[path] = true
  end
  for _, message in ipairs(plan.messagesToSummarize) do
    for _, block in ipairs(message.role == "assistant" and message.content or {}) do
      local path = (block.name == "edit" or block.name == "write") and block.arguments.path
      if path and not known[path] then
        changed[#changed + 1], known[path] = path, true
      end
    end
  end

  local earlier = (plan.previousSummary or ""):gsub("\n\n### File .*", "")
  local answer = pi.llm.complete({
    model = plan.settings.model,
    system = ASK .. " " .. (event.customInstructions or ""),
    prompt = earlier .. "\n\n" .. pi.text.transcript(plan.messagesToSummarize, { max_result = 200 }),
  })
  assert(answer.text:find("%S") and answer.stopReason ~= "length", "the model wrote no whole summary")
  local parts = { answer.text }
  for _, path in ipairs(changed) do
    table.insert(parts, outline(path))
  end
  return { compaction = { summary = table.concat(parts, "\n\n"), details = { modifiedFiles = changed } } }
end)
