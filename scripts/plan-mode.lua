-- Explore without changing anything, agree on a plan, then carry it out with its steps in view.
-- `/plan [TASK]`, Ctrl+Alt+P or `--plan` starts it; `/plan go` approves the last plan; `/plan off` leaves.
--
-- The state is kept in the session, so it follows the branch. The model learns of it from messages, and the tools and
-- system prompt stay as they are, so that a vendor's cache survives each switch.

local effects = require("guard.effects")

---@class plan.State
---@field phase "off"|"planning"|"working"
---@field steps { text: string, done?: boolean }[]
---@field told? boolean the model knows of the phase

local NOTICES = {
  planning = "Plan mode is on. Change nothing: read, search and ask, then propose steps with the plan tool.",
  working = "The user approved this plan. Carry it out, and report each finished step with the plan tool.",
  off = "Plan mode is off.",
}
local APPROVE, REVISE, LATER = "Carry it out", "Ask for changes", "Not yet"
local ROWS = 8 -- of the widget

---@return plan.State
local function current()
  return pi.session.last("plan-mode") or { phase = "off", steps = {}, told = true }
end

---@param plan plan.State
---@return string
local function checklist(plan)
  local lines = {}
  for number, step in ipairs(plan.steps) do
    lines[number] = ("%d. %s%s"):format(number, step.text, step.done and " (done)" or "")
  end
  return table.concat(lines, "\n")
end

---@param plan plan.State
---@return integer? number of the first step that is not done
local function next_step(plan)
  for number, step in ipairs(plan.steps) do
    if not step.done then return number end
  end
end

local function show()
  local plan, lines = current(), {}
  local now = plan.phase == "working" and next_step(plan)
  if now then
    local first = math.max(1, math.min(now - 1, #plan.steps - ROWS + 1))
    for number = first, math.min(first + ROWS - 1, #plan.steps) do
      local step = plan.steps[number]
      local mark = step.done and "✓ " or number == now and "▸ " or "  "
      table.insert(
        lines,
        { text = mark .. step.text, fg = number == now and "accent" or step.done and "dim" or "muted" }
      )
    end
  end
  local status = now and ("step %d of %d"):format(now, #plan.steps) or plan.phase == "planning" and "planning"
  pi.ui.set_status("plan", status and { { text = status, fg = "warning" } } or nil)
  pi.ui.set_widget("plan", now and lines or nil)
end

---@param plan plan.State
local function save(plan)
  pi.session.append("plan-mode", plan)
  show()
end

---@param phase "off"|"planning"
local function switch(phase)
  if current().phase ~= phase then save({ phase = phase, steps = {} }) end
end

local function toggle()
  switch(current().phase == "planning" and "off" or "planning")
end

---@param texts string[]
---@return string
local function propose(texts)
  ---@type plan.State
  local plan = { phase = "planning", steps = {}, told = true }
  for number, text in ipairs(texts) do
    plan.steps[number] = { text = text }
  end
  save(plan)
  local choice = pi.ui.select("The plan\n" .. checklist(plan), { APPROVE, REVISE, LATER })
  if choice == APPROVE then
    plan.phase = "working"
    save(plan)
    return NOTICES.working
  end
  local wish = choice == REVISE and pi.ui.input("What should change?")
  if wish then return "Not approved. The user says: " .. wish end
  return "Not approved yet. Give the plan as your answer and stop; the user can approve it with /plan go."
end

---@param number integer
---@return string
local function finish(number)
  local plan = current()
  if plan.phase ~= "working" then error("No approved plan is under way.", 0) end
  if not plan.steps[number] then error("The plan has no such step.", 0) end
  plan.steps[number].done = true
  local upcoming = next_step(plan)
  plan.phase = upcoming and "working" or "off"
  save(plan)
  return upcoming and ("Next: %d. %s"):format(upcoming, plan.steps[upcoming].text) or "All steps are done."
end

pi.register_tool {
  name = "plan",
  description = "Only in plan mode: propose steps for the user's approval, or report a finished step.",
  parameters = {
    type = "object",
    properties = {
      steps = { type = "array", items = { type = "string" } },
      done = { type = "integer", description = "The step's number" },
    },
  },
  execute = function(args)
    if current().phase == "off" then error("Plan mode is off; just do the task.", 0) end
    if args.steps and #args.steps > 0 then return propose(args.steps) end
    return finish(args.done or error("Give steps or done.", 0))
  end,
}

pi.register_renderer("plan", function(view)
  if type(view.args.steps) ~= "table" or view.result and view.result.isError then return nil end
  local lines = { { text = "Plan", bold = true } }
  for number, text in ipairs(view.args.steps) do
    table.insert(lines, ("%d. %s"):format(number, text))
  end
  if view.result then table.insert(lines, { text = pi.text.of(view.result):match("^[^.]*"), fg = "dim" }) end
  return #view.args.steps > 0 and lines or nil
end)

pi.on("tool_call", function(event)
  local phase = current().phase
  if event.toolName == "plan" and event.agent then return { block = true, reason = "Only the main agent plans." } end
  local found = effects.of(event)
  for _, effect in ipairs(phase == "planning" and found or {}) do
    if not effect.harmless then
      local reason = "Until the user approves a plan, only what is known to just read may run. This is not: %s"
      return {
        block = true,
        reason = reason:format(effect.kind == "write" and "writing " .. effect.text or effect.text),
      }
    end
  end
  -- Also between plans, or the model could take this script away before the next.
  local refusal = effects.keep_config(found)
  local call = type(event.input.command) == "string" and event.input.command or event.input.path
  if refusal and not pi.ui.confirm("Let " .. event.toolName .. " change pi's configuration?", tostring(call)) then
    return refusal
  end
end)

pi.on("before_agent_start", function(event)
  local plan = current()
  if plan.told then return end
  plan.told = true
  if not event.preview then save(plan) end
  local content = pi.text.trim(NOTICES[plan.phase] .. "\n" .. checklist(plan))
  return { message = { customType = "plan-mode", content = content, display = false } }
end)

pi.on("session_compact", function()
  local plan = current()
  if plan.phase ~= "off" then save({ phase = plan.phase, steps = plan.steps }) end -- to be told again
end)

local starts_on = pi.register_flag("plan", { description = "Start in plan mode" })

pi.on("session_start", function(event)
  if starts_on and event.reason == "startup" then switch("planning") end
  show()
end)

pi.on("session_tree", show)

pi.register_shortcut("ctrl+alt+p", { description = "Switch plan mode on or off", handler = toggle })

pi.register_command("plan", {
  description = "Plan before changing anything",
  hint = "[task | go | off]",
  handler = function(args)
    if args == "" then
      toggle()
    elseif args == "off" then
      switch("off")
    elseif args == "go" then
      local plan = current()
      if not next_step(plan) then return pi.ui.notify("There is no plan to carry out.", "warning") end
      save({ phase = "working", steps = plan.steps })
      pi.send_user_message("Go ahead.")
    else
      switch("planning")
      pi.send_user_message(args)
    end
  end,
})
