-- Keeps `write` and `edit` away from secrets, Git's own files and pi's configuration, by any spelling or link.
-- Commands that plainly change such a path are stopped too, but only the sandbox can confine a program.
--
--   [scripts.protected-paths]
--   paths = ["*.pem", "./migrations", "~/.ssh"]   # beside those below
--   except = [".env.test"]

local effects = require("guard.effects")
local paths = require("guard.paths")

local PROTECTED = { ".env", ".env.*", ".git" }
local EXCEPT = { ".env.example", ".env.sample", ".env.template" }

---@param usual string[]
---@param key string
---@return string[]
local function with_setting(usual, key)
  local own = pi.settings("scripts.protected-paths." .. key, {})
  assert(type(own) == "table", "scripts.protected-paths." .. key .. " must be a list of globs")
  return table.move(own, 1, #own, #usual + 1, { table.unpack(usual) })
end

pi.on("tool_call", function(event)
  local found = effects.of(event)
  local is_protected
  for _, effect in ipairs(found) do
    for _, path in ipairs(effect.changes or {}) do
      is_protected = is_protected or paths.glob_test(with_setting(PROTECTED, "paths"), with_setting(EXCEPT, "except"))
      if is_protected(path) then
        return { block = true, reason = path .. " is protected. If it must change, tell the user what to do." }
      end
    end
  end
  return effects.keep_config(found)
end)
