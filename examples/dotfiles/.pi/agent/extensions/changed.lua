-- Shows in the footer how many files have uncommitted changes.
local git = require("git")

local function show()
  local count = #git.changed()
  pi.ui.set_status("changed", count > 0 and count .. " changed" or nil)
end

pi.on("session_start", show)
pi.on("agent_settled", show)
