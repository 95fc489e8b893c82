-- The layout of the system prompt. `pi eject context` gives you this file to edit, and `pi context` shows the result.
-- What comes first changes least, so that a vendor's cache can keep it.

local PREAMBLE = [[
You are pi, a coding agent in the user's terminal. Use your tools to do the task: look before you change things, and check your work. Answer briefly, and name files by their paths.]]

local SKILLS = "Skills. When one fits the task, read its file first; paths in it are relative to that file."

pi.on("assemble", function(event)
  ---@type pi.Section[]
  local prompt = {}

  ---Adds the gathered sections of one kind, under a heading if there are any.
  ---@param kind string
  ---@param heading? pi.Section
  local function add(kind, heading)
    for _, section in ipairs(event.sections) do
      if section.kind == kind then
        prompt[#prompt + 1], heading = heading, nil
        table.insert(prompt, section)
      end
    end
  end

  add("system") -- SYSTEM.md or --system-prompt, in place of the preamble
  if #prompt == 0 then table.insert(prompt, { id = "preamble", text = PREAMBLE }) end
  add("guidelines") -- each tool's rules, under its name
  add("append") -- APPEND_SYSTEM.md and --append-system-prompt
  add("file") -- AGENTS.md, from the outermost folder to the working one

  for _, tool in ipairs(event.tools) do
    if tool == "read" or tool == "bash" then -- without either, a skill cannot be opened
      add("skill", { id = "skills", text = SKILLS })
      break
    end
  end

  add("script") -- pi.context.add
  table.insert(prompt, { id = "cwd", text = "Working folder: " .. event.cwd })
  return prompt
end)
