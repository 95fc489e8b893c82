-- Compaction by topic. The model writes only of the topics that the new history touches; the notes of the others
-- stay word for word, so they do not fade with each compaction.

local ASK = [[
You keep a coding agent's notes, one section for each topic, headed "## Topic". Write a section for each topic that the transcript touches, and for no other. For a topic that the notes have, use the same heading and keep what still holds.]]

---The sections of some notes: their headings in order, and the text under each.
---@param notes string
---@return string[], table<string, string>
local function topics_of(notes)
  local order, texts, topic = {}, {}, nil
  for _, line in ipairs(pi.text.lines(notes)) do
    local heading = line:match("^## (.+)")
    topic = heading or topic
    if topic and not texts[topic] then
      order[#order + 1], texts[topic] = topic, ""
    end
    if topic and not heading then texts[topic] = texts[topic] .. line .. "\n" end
  end
  return order, texts
end

pi.on("session_before_compact", function(event)
  local plan = event.preparation
  local notes = plan.previousSummary or ""
  if notes ~= "" and not notes:find("^## ") then notes = "## Earlier\n" .. notes end -- another script wrote them
  local transcript = pi.text.transcript(plan.messagesToSummarize, { max_result = 1000 })
  local answer = pi.llm.complete({
    model = plan.settings.model,
    system = ASK .. " " .. (event.customInstructions or ""),
    prompt = "<notes>\n" .. notes .. "\n</notes>\n\n<transcript>\n" .. transcript .. "\n</transcript>",
  })

  local order, texts = topics_of(notes)
  local touched, fresh = topics_of(answer.text)
  assert(#touched > 0 and answer.stopReason ~= "length", "the model wrote no whole notes")
  for _, topic in ipairs(touched) do
    order[#order + 1] = not texts[topic] and topic or nil
    texts[topic] = fresh[topic]
  end

  local sections = {}
  for index, topic in ipairs(order) do
    sections[index] = "## " .. topic .. "\n" .. pi.text.trim(texts[topic])
  end
  return { compaction = { summary = table.concat(sections, "\n\n") } }
end)
