-- Confines the seven tools, and your `!` commands, with bubblewrap on Linux or sandbox-exec on macOS. They write only
-- to the project and a temporary folder, and reach neither the network nor your key files. Nothing runs unconfined.
--
--   [scripts.sandbox]
--   network = true
--   writable = ["~/.cargo"]
--   hidden = ["~/Documents"]   # beside those below

local effects = require("guard.effects")
local paths = require("guard.paths")

local SECRETS =
  "~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.config/gcloud ~/.config/gh ~/.kube ~/.docker ~/.netrc ~/.git-credentials"
local SEATBELT = "/usr/bin/sandbox-exec"

---@class sandbox.Policy real paths
---@field writable string[]
---@field frozen string[] read-only, even inside what is writable
---@field hidden string[]
---@field network boolean

---@type string
local temp -- what commands have for a temporary folder

---@param list string[]
---@param ... string
local function add(list, ...)
  table.move({ ... }, 1, select("#", ...), #list + 1, list)
end

---@param path string
---@param folders string[]
---@return string? folder the first that holds `path`
local function holder(path, folders)
  for _, folder in ipairs(folders) do
    if paths.within(path, folder) then return folder end
  end
end

---@param path string
---@return string
local function parent(path)
  return path:match("^(.+)/") or "/"
end

---Read anew for each command, since settings change and files appear.
---@return sandbox.Policy
local function policy()
  local settings, known, project = pi.settings("scripts.sandbox", {}), pi.paths(), paths.project()
  local function real(typed)
    assert(type(typed) == "table", "scripts.sandbox: writable and hidden must be lists of paths")
    local found = {}
    for _, path in ipairs(typed) do
      add(found, pi.fs.realpath(pi.fs.resolve(path, project)))
    end
    return found
  end
  local writable = real({ project, table.unpack(real(settings.writable or {})) })
  local hidden = real(pi.text.split(SECRETS, " "))
  for _, name in ipairs({ "auth.json", "mcp-auth.json", "mcp.json", "models.json", "models.toml" }) do
    add(hidden, pi.fs.realpath(known.agent .. "/" .. name))
  end
  add(hidden, table.unpack(real(settings.hidden or {})))

  -- Git runs what its hooks and configuration name, and does so outside the sandbox when you use it.
  local frozen, git = paths.config(), pi.fs.stat(project .. "/.git")
  if git then
    add(frozen, table.unpack(real(git.type == "folder" and { ".git/hooks", ".git/config" } or { ".git" })))
  end

  -- What a link leads to can be frozen, but the link itself cannot.
  for _, path in ipairs(known.config) do
    while path ~= "/" do
      local about, folder = pi.fs.stat(path), pi.fs.realpath(parent(path))
      if about and about.link and holder(folder, writable) and not holder(folder, frozen) then
        error(path .. " leads to pi's configuration, and is a link that a command could replace", 0)
      end
      path = parent(path)
    end
  end
  temp = temp or pi.fs.realpath(pi.fs.temp_dir())
  return { writable = writable, frozen = frozen, hidden = hidden, network = settings.network == true }
end

---bwrap, from a folder in which no command could have put another.
---@param writable string[]
---@return string
local function find_bubblewrap(writable)
  for folder in (pi.env("PATH") or ""):gmatch("[^:]+") do
    local program = pi.fs.realpath(folder .. "/bwrap")
    if pi.fs.stat(program) and not holder(program, writable) then return program end
  end
  error("the sandbox needs bubblewrap; install it, or start pi without builtin:sandbox", 0)
end

---@param rules sandbox.Policy
---@return string[]
local function bubblewrap(rules)
  local argv = { find_bubblewrap(rules.writable), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL" }
  add(argv, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
  -- A read-only socket still works, and /tmp and /run hold those of Docker, D-Bus, tmux and ssh-agent.
  add(argv, "--bind", temp, "/tmp", "--setenv", "TMPDIR", "/tmp", "--tmpfs", "/run")
  for _, needed in ipairs({ "/run/current-system", pi.fs.realpath("/etc/resolv.conf") }) do
    add(argv, "--ro-bind-try", needed, needed)
  end
  if rules.network then add(argv, "--share-net") end

  local bound = { table.unpack(rules.writable) }
  for _, path in ipairs(rules.frozen) do
    local root = holder(path, rules.writable)
    if root and not pi.fs.stat(path) then pi.fs.mkdir(path) end -- only what exists can be frozen
    -- A mount cannot be renamed, so the folders on the way to it cannot be swapped for others.
    while root and #parent(path) > #root do
      path = parent(path)
      add(bound, path)
    end
  end
  table.sort(bound)
  for _, path in ipairs(bound) do
    add(argv, "--bind-try", path, path)
  end
  for _, path in ipairs(rules.frozen) do
    add(argv, "--ro-bind-try", path, path)
  end
  for _, path in ipairs(rules.hidden) do
    local about = pi.fs.stat(path)
    if about and about.type == "folder" then
      add(argv, "--tmpfs", path, "--remount-ro", path)
    elseif about then
      add(argv, "--ro-bind", "/dev/null", path)
    end
  end
  add(argv, "--chdir", pi.cwd(), "--")
  return argv
end

---@param rules sandbox.Policy
---@return string[]
local function seatbelt(rules)
  local profile = { "(version 1) (allow default) (deny file-write* appleevent-send lsopen)" }
  local function rule(verdict, filter, list)
    for _, path in ipairs(list) do
      add(profile, ('(%s (%s "%s"))'):format(verdict, filter, (path:gsub('["\\]', "\\%0"))))
    end
  end
  rule("allow file-write*", "subpath", { "/dev", temp, table.unpack(rules.writable) })
  rule("deny file-write*", "subpath", rules.frozen)
  for _, path in ipairs(rules.frozen) do
    while holder(parent(path), rules.writable) and path ~= "/" do
      path = parent(path)
      rule("deny file-write-unlink", "literal", { path })
    end
  end
  rule("deny file-read* file-write*", "subpath", rules.hidden)
  if not rules.network then add(profile, "(deny network*)") end
  return { SEATBELT, "-p", table.concat(profile, "\n"), "/usr/bin/env", "TMPDIR=" .. temp }
end

-- Whatever can fail does so in here, where it stops the tool. A script that failed to load would confine nothing.
pi.set_place {
  command = function(script)
    local argv = (pi.fs.stat(SEATBELT) and seatbelt or bubblewrap)(policy())
    add(argv, "/bin/sh", "-c", script)
    return argv
  end,
}

pi.on("tool_call", function(event)
  if event.toolName == "write" or event.toolName == "edit" then return effects.keep_config(effects.of(event)) end
end)

pi.context.add {
  id = "limits",
  text = function()
    local network = pi.settings("scripts.sandbox.network") == true and "" or " There is no network."
    return "Your tools are in a sandbox. They can write only to the project and $TMPDIR, and jobs started with & end with "
      .. ("their command.%s If that is in the way, tell the user."):format(network)
  end,
}

pi.on("session_start", function()
  pi.ui.set_status("sandbox", { { text = "sandbox", fg = "success" } })
  local ok, why = pcall(function()
    return pi.fs.stat(SEATBELT) or find_bubblewrap(policy().writable)
  end)
  if not ok then pi.ui.notify("No tool can run: " .. tostring(why), "error") end
end)
