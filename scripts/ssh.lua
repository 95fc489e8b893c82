-- `--ssh host:folder` moves all seven tools, and your `!` commands, to another machine, over one shared connection.
-- The host is what ssh takes, so ports, users and jump hosts go in ~/.ssh/config. It must let you in without a prompt.
--
--   [scripts.ssh]
--   args = ["-p", "2222"]   # further arguments for ssh

local target = pi.register_flag("ssh", { type = "string", description = "Run the tools on host[:folder]" })
if not target then return end

local host, folder = target:match("^([^:]*%b[]):?(.*)$") -- an IPv6 address is in brackets
if not host then
  host, folder = target:match("^([^:]*):?(.*)$")
end
host = host:gsub("[][]", "")
folder = folder:find("^[/~]") and folder or ("~/" .. folder):gsub("/$", "")

local TIMEOUT = 30 -- seconds to connect
local socket, master

---The arguments with which ssh runs a script. The login shell there may be fish or csh, which quote in other ways, so
---the script travels with octal escapes for every character that they disagree on.
---@param role "yes"|"no" whether this is the master of the connection
---@param script string
---@return string[]
local function arguments(role, script)
  local escaped = script:gsub("['\\\n!%%]", function(character)
    return ("\\%03o"):format(character:byte())
  end)
  local args = { "-T", "-S", socket, "-o", "ControlMaster=" .. role, "-o", "ControlPersist=no", "-o", "BatchMode=yes" }
  local own = pi.settings("scripts.ssh.args", {})
  table.move(own, 1, #own, #args + 1, args)
  local command = ([[exec sh -c 'eval "$(printf "$0")"' '%s']]):format(escaped)
  return table.move({ "-o", "ServerAliveInterval=15", "--", host, command }, 1, 5, #args + 1, args)
end

---Opens the shared connection, unless it is open. It lasts while its input does, so it cannot outlive pi.
local function connect()
  if master and not master.wait(0) then return end
  socket = pi.fs.temp_dir() .. "/ssh"
  local opening = pi.start("ssh", arguments("yes", "echo ready; exec cat >/dev/null"))
  local in_time, line = pcall(opening.read_line, TIMEOUT * 1000)
  if line == "ready" then
    master = opening
    return
  end
  local why = not in_time and ("no answer in %d seconds"):format(TIMEOUT)
    or line and ("its login shell prints %q, which would end up in files"):format(line)
    or opening.wait(1000) and pi.text.trim(opening.stderr())
  opening.kill()
  error(("cannot connect to %s: %s"):format(host, why), 0)
end

-- Set whether or not the host answers: the tools must never fall back on this machine.
pi.set_place {
  cwd = folder,
  command = function(script)
    pi.lock("connection", connect)
    return { "ssh", table.unpack(arguments("no", script)) }
  end,
}

pi.context.add { id = "host", text = ("Your tools work on the remote host %s."):format(host) }

pi.on("session_start", function()
  pi.ui.set_status("ssh", { { text = ("ssh %s:%s"):format(host, folder), fg = "accent" } })
  -- Connect while the user types, and tell them early if that fails.
  if not pi.has_ui() then return end
  pi.after(0, function()
    local ok, why = pcall(pi.lock, "connection", connect)
    if not ok then pi.ui.notify(tostring(why), "error") end
  end)
end)
