-- Lets the model put questions to you, with answers to choose from. You can always type your own, or dismiss them.

---@alias ask.Question { question: string, options?: string[], multiple?: boolean }

local OTHER, DONE = "Something else…", "Done"

---@param title string
---@return string? # nil if dismissed or left empty
local function typed(title)
  local answer = pi.text.trim(pi.ui.input(title, "your answer") or "")
  return answer ~= "" and answer or nil
end

---@param title string
---@param options string[]
---@return string?
local function choose_one(title, options)
  local rows = { table.unpack(options) }
  table.insert(rows, OTHER)
  while true do
    local choice = pi.ui.select(title, rows, { typed = true })
    if choice ~= OTHER then return choice end
    local own = typed(title)
    if own then return own end
  end
end

---Each choice ticks or unticks an option, until the user is done.
---@param title string
---@param offered string[]
---@return string?
local function choose_many(title, offered)
  local options, ticked = { table.unpack(offered) }, {}
  local last ---@type string?
  while true do
    local rows, option_of, chosen, start = {}, {}, {}, nil
    for number, option in ipairs(options) do
      rows[number] = (ticked[option] and "[x] " or "[ ] ") .. option
      option_of[rows[number]] = option
      if option == last then start = rows[number] end
      if ticked[option] then table.insert(chosen, option) end
    end
    table.insert(rows, OTHER)
    table.insert(rows, DONE)

    local choice = pi.ui.select(title, rows, { start = start, typed = true })
    if not choice then
      return nil
    elseif choice == DONE then
      return #chosen > 0 and table.concat(chosen, "; ") or "None of these"
    end
    last = option_of[choice] or choice
    if choice == OTHER then last = typed(title) end
    if last then
      if not option_of[choice] then table.insert(options, last) end
      ticked[last] = not ticked[last]
    end
  end
end

---@param question ask.Question
---@param title string
---@return string?
local function put(question, title)
  -- One at a time, though several child agents may ask at once.
  return pi.lock("question", function()
    if #(question.options or {}) == 0 then return typed(title) end
    return (question.multiple and choose_many or choose_one)(title, question.options)
  end)
end

pi.register_tool {
  name = "ask",
  description = "Ask the user questions and wait for the answers. The user can also type an answer of their own.",
  guidelines = { "only for decisions that are the user's; put the option you recommend first" },
  read_only = true,
  parameters = {
    type = "object",
    properties = {
      questions = {
        type = "array",
        minItems = 1,
        items = {
          type = "object",
          properties = {
            question = { type = "string" },
            options = { type = "array", items = { type = "string" } },
            multiple = { type = "boolean" },
          },
          required = { "question" },
        },
      },
    },
    required = { "questions" },
  },
  execute = function(args)
    if not pi.has_ui() then
      return { content = "Nobody is here to answer. Decide yourself, and say what you assumed.", isError = true }
    end
    local report, answers = {}, {}
    for number, question in ipairs(args.questions) do
      local count = #args.questions > 1 and ("(%d/%d) "):format(number, #args.questions) or ""
      answers[number] = put(question, count .. question.question)
      if not answers[number] then
        table.insert(report, "The user dismissed the question: " .. question.question)
        break
      end
      table.insert(report, question.question .. "\n→ " .. answers[number])
    end
    return { content = table.concat(report, "\n"), details = { answers = answers } }
  end,
}

pi.register_renderer("ask", function(view)
  local lines = { { { text = "? ", fg = "accent" }, { text = "ask", fg = "toolTitle", bold = true } } }
  for _, line in ipairs(pi.text.lines(view.result and pi.text.of(view.result) or "")) do
    table.insert(
      lines,
      { { text = "│ ", fg = "dim" }, { text = line, fg = line:find("^→") and "accent" or "toolOutput" } }
    )
  end
  return lines
end)
