-- Hands tasks to child agents, each with a context of its own, so that only their answers fill this one. They pass the
-- same guards, their cost counts in the session, and Esc stops them all.
--
-- A named agent is a Markdown file in `agents/` of ~/.pi/agent or of a trusted project's .pi. Its text is added to the
-- child's system prompt, and its front matter may give `name`, `description`, `model`, `thinking` and `tools`.

---@class subagent.Agent
---@field name string
---@field description? string
---@field system? string
---@field model? string
---@field thinking? string
---@field tools? string[]
---@field fault? string why its file cannot be used

---@class subagent.Child
---@field name string
---@field task string
---@field state "waiting"|"running"|"done"|"failed"
---@field calls integer
---@field doing? string its latest tool call

local MOST_TASKS, AT_ONCE = 8, 4
local ROSTER_TOKENS = 70 -- past this, the model is told the agents' names alone
local MARKS = { waiting = "○", running = "▸", done = "✓", failed = "✗" }
local COLOURS = { waiting = "dim", running = "accent", done = "success", failed = "error" }
local BRIEF = "You work for another agent, which sees only your last message. Make that a full report."

---@param path string
---@param name string the file's, for when the front matter has none
---@return subagent.Agent
local function read_agent(path, name)
  local file = pi.text.front_matter(assert(pi.fs.read(path)))
  local data = file.data or {}
  for key in pairs(data) do -- a limit that went unread would give the child every tool
    if key ~= "tools" and key:lower():find("tool") then error(("unknown key %q; use `tools`"):format(key), 0) end
  end
  return {
    name = tostring(data.name or name),
    description = data.description and tostring(data.description),
    system = file.body,
    model = data.model,
    thinking = data.thinking,
    tools = type(data.tools) == "string" and pi.regex.split(pi.text.trim(data.tools), [=[[,\s]+]=]) or data.tools,
  }
end

---Read at each use, so that a saved file counts at once. Of two with one name, the project's wins.
---@return table<string, subagent.Agent> agents
---@return string[] names in order
local function find_agents()
  local agents, names = {}, {}
  for _, layer in ipairs(pi.paths().layers) do
    for _, file in ipairs(pi.fs.list(layer .. "/agents")) do
      local name = file.name:match("^(.+)%.md$")
      if name then
        local ok, agent = pcall(read_agent, file.path, name)
        if not ok then
          local place, why = tostring(agent):match("text(:%d+): (.*)")
          agent = { name = name, fault = ("%s%s: %s"):format(file.path, place or "", why or agent) }
        end
        if not agents[agent.name] then table.insert(names, agent.name) end
        agents[agent.name] = agent
      end
    end
  end
  return agents, names
end

---@return string
local function roster()
  local agents, names = find_agents()
  local described = {}
  for number, name in ipairs(names) do
    described[number] = name .. (agents[name].description and " (" .. agents[name].description .. ")" or "")
  end
  local text = table.concat(described, ", ")
  text = pi.context.estimate(text) > ROSTER_TOKENS and pi.text.fit(table.concat(names, ", "), 200) or text
  return #names > 0 and " Optional agents: " .. text or ""
end

---The tools of the parent, but for this one: children have no children.
---@param agent subagent.Agent
---@return string[]
local function tools_for(agent)
  local tools = {}
  for _, name in ipairs(agent.tools or pi.get_active_tools()) do
    if name ~= "subagent" then table.insert(tools, name) end
  end
  return tools
end

---@param text string
---@return string
local function one_line(text)
  return pi.text.fit(text:sub(1, 400):gsub("%s+", " "), 100)
end

---@param child subagent.Child
---@return string
local function activity(child)
  return child.state == "running" and child.doing or child.task
end

---Runs one child to its end. A failure is its answer, so that the others' work is not lost.
---@param child subagent.Child
---@param agent subagent.Agent
---@param prompt string
---@param changed fun()
---@return string
local function run(child, agent, prompt, changed)
  child.state = "running"
  changed()
  local ok, outcome = pcall(pi.agent.run, {
    prompt = prompt,
    name = agent.name,
    system = pi.text.trim((agent.system or "") .. "\n\n" .. BRIEF),
    model = agent.model,
    thinking = agent.thinking,
    tools = tools_for(agent),
    on_event = function(event)
      if event.type == "tool_execution_start" then
        local args = type(event.args) == "table" and event.args or {}
        child.calls = child.calls + 1
        child.doing = one_line(event.toolName .. " " .. tostring(args.command or args.pattern or args.path or ""))
        changed()
      end
    end,
  })
  child.state = ok and "done" or "failed"
  if not ok then return "Failed: " .. tostring(outcome) end
  return pi.text.truncate(outcome.text) .. (outcome.stopReason == "length" and "\n[cut off by the length limit]" or "")
end

local function execute(args, job)
  local agents, names = find_agents()
  local children, steps, answers = {}, {}, {}

  local function changed()
    local lines = {}
    for number, child in ipairs(children) do
      lines[number] = ("%s %s: %s"):format(MARKS[child.state], child.name, activity(child))
      if answers[number] then lines[number] = lines[number] .. "\n" .. answers[number] end -- which an abort then keeps
    end
    job.update { content = table.concat(lines, "\n"), details = { children = children } }
  end

  for number, task in ipairs(args.tasks) do
    local agent = (task.agent or "") == "" and { name = "agent " .. number } or agents[task.agent]
    if not agent or agent.fault then
      local known = #names > 0 and "There are: " .. table.concat(names, ", ") or "Leave `agent` out."
      return {
        content = agent and agent.fault or ("There is no agent %q. %s"):format(task.agent, known),
        isError = true,
      }
    end
    children[number] = { name = agent.name, task = one_line(task.task), state = "waiting", calls = 0 }
    steps[number] = function()
      local before = args.chain and children[number - 1]
      if before and before.state ~= "done" then return end
      local handed = before and "\n\nThe step before this one reported:\n\n" .. answers[number - 1] or ""
      answers[number] = run(children[number], agent, task.task .. handed, changed)
      changed()
    end
  end
  pi.parallel(steps, { limit = args.chain and 1 or AT_ONCE })

  -- Of a chain that went through, only the last answer matters.
  local report, failed = {}, false
  local only_last = #children == 1 or args.chain and children[#children].state == "done"
  for number, child in ipairs(children) do
    report[number] = ("## %s: %s\n\n%s"):format(child.name, child.task, answers[number] or "Not run.")
    failed = failed or child.state == "failed"
  end
  local content = only_last and answers[#children] or table.concat(report, "\n\n")
  return { content = content, details = { children = children }, isError = failed }
end

local function register()
  pi.register_tool {
    name = "subagent",
    description = "Give tasks to child agents, side by side. A child sees nothing of this conversation, so say all "
      .. "it needs. With chain they run in order, each given the answer before."
      .. roster(),
    parameters = {
      type = "object",
      properties = {
        tasks = {
          type = "array",
          minItems = 1,
          maxItems = MOST_TASKS,
          items = {
            type = "object",
            properties = { task = { type = "string" }, agent = { type = "string" } },
            required = { "task" },
          },
        },
        chain = { type = "boolean" },
      },
      required = { "tasks" },
    },
    execute = execute,
  }
end

-- The description changes only between sessions, so that the vendor's cache of the prompt holds.
register()
pi.on("session_start", register)

pi.register_renderer("subagent", function(view)
  local children = view.result and view.result.details and view.result.details.children
  if not children then return nil end
  local state = view.running and "running" or view.result.isError and "failed" or "done"
  local lines =
    { { { text = MARKS[state], fg = COLOURS[state] }, { text = " subagent", fg = "toolTitle", bold = true } } }
  for _, child in ipairs(children) do
    local calls = child.calls > 0 and (" · %d call%s"):format(child.calls, child.calls == 1 and "" or "s") or ""
    local shown = child.state == "running" and state or child.state
    local head = ("  %s %s "):format(MARKS[shown], child.name)
    local room = math.max(view.width - pi.text.width(head .. calls), 10)
    table.insert(lines, {
      { text = head, fg = COLOURS[shown] },
      { text = pi.text.fit(activity(child), room), fg = "toolOutput" },
      { text = calls, fg = "dim" },
    })
  end
  if not view.running and (view.expanded or view.result.isError) then
    table.insert(lines, "\n" .. pi.text.truncate(pi.text.of(view.result), { lines = view.expanded and 2000 or 10 }))
  end
  return lines
end)

pi.register_command("agents", {
  description = "List the named agents that subagent can use",
  handler = function()
    local agents, names = find_agents()
    local lines = {}
    for number, name in ipairs(names) do
      lines[number] = name .. ": " .. (agents[name].fault or agents[name].description or "no description")
    end
    local none = "There are no named agents. Each is a Markdown file in " .. pi.paths().agent .. "/agents"
    pi.ui.notify(#names > 0 and table.concat(lines, "\n") or none)
  end,
})
