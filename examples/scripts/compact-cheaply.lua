-- Compaction by the cheapest model of the session's vendor that can read the whole history at once. If there is none,
-- this script gives no answer, and the bundled summariser does the work.

local ASK = "Write the notes from which a coding agent can go on without this transcript. Keep paths and names exact."
local ROOM_FOR_NOTES = 4000 -- tokens

pi.on("session_before_compact", function(event)
  local plan = event.preparation
  local history = (plan.previousSummary or "") .. "\n\n" .. pi.text.transcript(plan.messagesToSummarize)
  local needed = pi.context.estimate(history) * 1.2 + ROOM_FOR_NOTES

  ---@type pi.Model?
  local cheapest
  for _, model in ipairs(pi.get_models()) do
    local fits = model.provider == pi.get_model().provider and model.contextWindow >= needed
    if fits and (not cheapest or model.cost.input < cheapest.cost.input) then cheapest = model end
  end

  if cheapest then
    local answer = pi.llm.complete({
      model = cheapest.provider .. "/" .. cheapest.id,
      system = ASK .. " " .. (event.customInstructions or ""),
      prompt = history,
      max_tokens = ROOM_FOR_NOTES,
    })
    assert(answer.stopReason ~= "length", "the notes were cut off")
    return { compaction = { summary = answer.text } }
  end
end)
