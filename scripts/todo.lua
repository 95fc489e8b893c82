-- A task list that the model keeps and you can see. Each version is an entry of the session, so the list follows the
-- branch: go back in /tree, and it is as it was then. `/todo` shows all of it, and `/todo clear` empties it.

---@alias todo.Item { text: string, status: "open"|"doing"|"done" }

local WIDGET_ROWS = 6
local LOOKS = {
  open = { mark = "○", box = "[ ]", fg = "muted" },
  doing = { mark = "▸", box = "[>]", fg = "accent" },
  done = { mark = "✓", box = "[x]", fg = "dim" },
}

---@return todo.Item[]
local function current()
  return (pi.session.last("todo") or {}).items or {}
end

---@param items todo.Item[]
---@return todo.Item[]
local function unfinished(items)
  local left = {}
  for _, item in ipairs(items) do
    if item.status ~= "done" then table.insert(left, item) end
  end
  return left
end

---@param items todo.Item[]
---@return string
local function progress(items)
  return ("%d of %d done"):format(#items - #unfinished(items), #items)
end

---@param items todo.Item[]
---@return string
local function as_text(items)
  local lines = {}
  for _, item in ipairs(items) do
    table.insert(lines, LOOKS[item.status].box .. " " .. item.text)
  end
  return table.concat(lines, "\n")
end

---Shows what is left above the editor. A finished list takes no room.
local function show()
  local items = current()
  local left = unfinished(items)
  local lines = { { { text = "Tasks: " .. progress(items), fg = "dim" } } }
  for number = 1, math.min(#left, WIDGET_ROWS) do
    local look = LOOKS[left[number].status]
    table.insert(lines, { { text = look.mark .. " " .. left[number].text, fg = look.fg } })
  end
  pi.ui.set_widget("todo", #left > 0 and lines or nil)
end

---@param items todo.Item[]
local function save(items)
  pi.session.append("todo", { items = items })
  show()
end

pi.register_tool {
  name = "todo",
  description = "Set the task list that the user sees. Give the whole list each time.",
  guidelines = { "for work of several steps; update it as each begins and ends" },
  read_only = true,
  parameters = {
    type = "object",
    properties = {
      items = {
        type = "array",
        items = {
          type = "object",
          properties = { text = { type = "string" }, status = { type = "string", enum = { "open", "doing", "done" } } },
          required = { "text", "status" },
        },
      },
    },
    required = { "items" },
  },
  execute = function(args, job)
    -- A child agent's list lives in its own history, and leaves the user's alone.
    if not job.agent then save(args.items) end
    return progress(args.items)
  end,
}

pi.register_renderer("todo", function(view)
  if not view.result or view.result.isError then return nil end
  local items = view.args.items
  local lines = {
    { { text = "✓ ", fg = "success" }, { text = "todo ", fg = "toolTitle", bold = true }, progress(items) },
  }
  for _, item in ipairs(view.expanded and items or {}) do
    table.insert(lines, { { text = LOOKS[item.status].mark .. " " .. item.text, fg = LOOKS[item.status].fg } })
  end
  return lines
end)

pi.register_command("todo", {
  description = "Show the task list",
  hint = "[clear]",
  handler = function(args)
    local items = current()
    if args ~= "" and args ~= "clear" then
      pi.ui.notify("Use /todo or /todo clear", "warning")
    elseif #items == 0 then
      pi.ui.notify("There are no tasks")
    elseif args == "clear" then
      save({})
      pi.send_message { customType = "todo-note", content = "The user cleared the task list." }
    else
      pi.ui.notify(as_text(items))
    end
  end,
})

pi.on("session_start", show)
pi.on("session_tree", show)

-- The call that set the list may be among what was summarised away.
pi.on("session_compact", function()
  local left = unfinished(current())
  if #left > 0 then
    pi.send_message { customType = "todo-note", content = "Tasks still to do:\n" .. as_text(left), display = false }
  end
end)
