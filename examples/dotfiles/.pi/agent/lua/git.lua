-- A module: any script can `require("git")`.
local git = {}

---@return string[] # the paths with uncommitted changes; none outside a repository
function git.changed()
  return pi.text.lines(pi.exec("git", { "diff", "--name-only", "HEAD" }).stdout)
end

return git
