-- Confines the seven tools, and your `!` commands, with bubblewrap on Linux or sandbox-exec on macOS. They write only
-- to the project and a temporary folder, and reach neither the network nor your keys. Nothing runs unconfined.
--
--   [scripts.sandbox]
--   network = true
--   writable = ["~/.cargo"]
--   hidden = ["~/Documents"]   # beside those below
--   env = ["DATABASE_URL", "RUST_*"]   # likewise

local effects = require("guard.effects")
local paths = require("guard.paths")

local SECRETS = pi.text.words([[
  ~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.config/gcloud ~/.config/gh ~/.kube ~/.docker ~/.netrc ~/.git-credentials ~/.npmrc
  ~/.pypirc ~/.pgpass ~/.cargo/credentials.toml ~/.claude/.credentials.json ~/.codex/auth.json
]])
-- A key can have any name, so only these variables pass.
local VARIABLES = [[(?xi) ^( USER | LOGNAME | SHELL | (COLOR)?TERM | NO_COLOR | LANG(UAGE)? | LC_.* | TZ | CI | CC | CXX
  | AI_AGENT | PI_CODING_AGENT | SSL_CERT_FILE | .*(PATH | HOME | ROOT | _DIRS? | PREFIX | FLAGS | _TOOLCHAIN)
  | (NODE|VIRTUAL)_ENV )$]]
local NEARBY = [[(?x) ^(0|10|127|169\.254|172\.(1[6-9]|2\d|3[01])|192\.168)(\.\d+)+$ | ^[^.]*\.?$
  | \.(localhost|local|internal|lan)\.?$]]
local SEATBELT = "/usr/bin/sandbox-exec"

---@class sandbox.Policy real paths
---@field writable string[]
---@field frozen string[] read-only, even inside what is writable
---@field hidden string[]
---@field network boolean
---@field withheld string[] the names of variables

---@type string
local temp -- what commands have for a temporary folder
---@type table<string, true>?
local nested -- the project's `.pi` folders, as they were before the commands of this run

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

---A program from a folder in which no command could have put another.
---@param name string
---@param writable string[]
---@return string?
local function find_program(name, writable)
  for folder in (pi.env("PATH") or ""):gmatch("[^:]+") do
    local program = pi.fs.realpath(folder .. "/" .. name)
    if pi.fs.stat(program) and not holder(program, writable) then return program end
  end
end

---The names of pi's variables that a command is not to see.
---@param settings { env?: string[], network?: boolean }
---@return string[]
local function withheld(settings)
  local names = {}
  for name in pi.exec("/usr/bin/env").stdout:gmatch("([^=\n]+)=[^\n]*") do
    local is_needed = pi.regex.test(name, VARIABLES) or settings.network == true and name:lower():find("_proxy$")
    if pi.env(name) and not is_needed and not pi.text.glob(settings.env or {}, name) then add(names, name) end
  end
  return names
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
  local writable, hidden = real(settings.writable or {}), real(SECRETS)
  -- The home folder is no project: your shell runs the files in it.
  if not paths.within(pi.fs.realpath(known.home), project) then table.insert(writable, 1, pi.fs.realpath(project)) end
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
  if not temp then
    temp = pi.fs.realpath(pi.fs.temp_dir()) .. "/tmp"
    pi.fs.mkdir(temp)
  end
  local network = settings.network == true
  return { writable = writable, frozen = frozen, hidden = hidden, network = network, withheld = withheld(settings) }
end

---@param writable string[]
---@return string
local function find_bubblewrap(writable)
  return find_program("bwrap", writable)
    or error("the sandbox needs bubblewrap; install it, or start pi without builtin:sandbox", 0)
end

---Each `.pi` in the project, at any depth.
---@param writable string[]
---@return table<string, true>
local function configurations(writable)
  local found, project = {}, pi.fs.realpath(paths.project())
  if not holder(project, writable) then return found end
  local search = pi.text.words("( -name .git -o -name node_modules ) -prune -o -name .pi -print0 -prune")
  local find = find_program("find", writable) or error("the sandbox needs find", 0)
  for path in pi.exec(find, { project, table.unpack(search) }).stdout:gmatch("[^\0]+") do
    found[path] = true
  end
  return found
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

  nested = nested or configurations(rules.writable)
  for path in pairs(nested) do
    if pi.fs.stat(path) then add(rules.frozen, pi.fs.realpath(path)) end
  end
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
    add(argv, holder(path, rules.writable) and "--ro-bind" or "--ro-bind-try", path, path)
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
  add(profile, '(deny file-write* (regex #"/[.]pi(/|$)"))')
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

---Bubblewrap freezes only what exists. So it needs an empty `.pi` in the project, and cannot stop a command from making
---one in a subfolder, whose scripts a pi that is started there would run. This clears both away.
local function tidy()
  if not nested then return end
  local rules = policy()
  for path in pairs(configurations(rules.writable)) do
    if not nested[path] and not holder(path, rules.frozen) then
      local aside = ("%s-from-sandbox-%d"):format(path, pi.now())
      pi.fs.rename(path, aside)
      pi.ui.notify(("A command made %s, which would configure pi. It is now %s."):format(path, aside), "warning")
    end
  end
  -- A job, or a command of another pi, would lose its mount together with the folder.
  local pgrep = find_program("pgrep", rules.writable)
  local mounting = "bwrap .* --ro-bind " .. pi.regex.escape(pi.fs.realpath(paths.project()))
  if not pgrep or pi.exec(pgrep, { "-f", mounting }).code ~= 1 then return end
  nested = nil
  for _, path in ipairs(rules.frozen) do
    local is_folder = path:find("/%.pi$") and (pi.fs.stat(path) or {}).type == "folder"
    if is_folder and holder(path, rules.writable) and #pi.fs.list(path) == 0 then pi.fs.remove(path) end
  end
end

pi.on("agent_settled", tidy)
pi.on("session_shutdown", tidy)

-- Whatever can fail does so in here, where it stops the tool. A script that failed to load would confine nothing.
pi.set_place {
  command = function(script)
    -- Unset before bwrap starts, since a command can read bwrap's own variables in /proc.
    local rules, argv = policy(), { "/usr/bin/env" }
    for _, name in ipairs(rules.withheld) do
      add(argv, "-u", name)
    end
    add(argv, table.unpack((pi.fs.stat(SEATBELT) and seatbelt or bubblewrap)(rules)))
    add(argv, "/bin/sh", "-c", script)
    return argv
  end,
}

pi.on("tool_call", function(event)
  if event.toolName == "write" or event.toolName == "edit" then return effects.keep_config(effects.of(event)) end
  local host = event.toolName == "web_fetch" and effects.host(event.input.url)
  if host and pi.settings("scripts.sandbox.network") ~= true and pi.regex.test(host, NEARBY) then
    return { block = true, reason = host .. " is on this machine or its network, which the sandbox keeps out of reach." }
  end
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
