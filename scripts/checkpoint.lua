-- Going back in /tree, or forking, offers to put the files back as they were then. `/checkpoint` does so for where you
-- are now, and `/checkpoint undo` takes the last restore back.
--
-- The files of the repository that git does not ignore are recorded before each prompt and after each tool that can
-- change them. The record is a git repository of its own in pi's state folder: your index, stash, branches and objects
-- are never touched. It adds nothing to a request.

local KEEP = "30.days.ago"
local TIME_LIMIT = 60000 -- for one git command
local FILES_LISTED = 12
local VERBS = { A = "bring back", D = "delete" }

-- Bytes are kept as they are, whatever the project says of line ends and filters.
local ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
local OPTIONS = { "core.hooksPath=/dev/null", "core.fsmonitor=false", "user.name=pi", "user.email=pi@localhost" }

-- By root: this process's own copy of the vault's index, or false once recording there has failed. With a copy, neither
-- another pi nor a git that was killed can leave the index locked.
---@type table<string, string|false>
local indexes = {}

---The repository that the tools work in, unless they work on another machine. One of dotfiles in the home folder is
---no project.
---@return string?
local function root()
  local place, known = pi.get_place(), pi.paths()
  return not (place and place.cwd) and known.repository ~= pi.fs.realpath(known.home) and known.repository or nil
end

---@return string
local function vault()
  return pi.paths().state .. "/checkpoints/" .. pi.text.sha256(assert(root())):sub(1, 16)
end

---Runs git on the project's files with the vault as its repository.
---@param input? string
---@param ... string
---@return string
local function git_given(input, ...)
  local args = {}
  for _, option in ipairs(OPTIONS) do
    table.move({ "-c", option }, 1, 2, #args + 1, args)
  end
  table.move({ ... }, 1, select("#", ...), #args + 1, args)
  local env = { GIT_DIR = vault(), GIT_WORK_TREE = root(), GIT_INDEX_FILE = indexes[root()] or false }
  local ran = pi.exec("git", args, { cwd = root(), env = env, stdin = input, timeout = TIME_LIMIT })
  -- With --ignore-errors, `add` ends with 1 when it has passed over a file that it cannot read.
  if ran.killed or ran.code > ((...) == "add" and 1 or 0) then
    error(ran.killed and "git took too long" or pi.text.trim(ran.stderr), 0)
  end
  return pi.text.trim(ran.stdout)
end

---@param ... string
---@return string
local function git(...)
  return git_given(nil, ...)
end

---@return string index
local function prepare()
  pi.fs.mkdir(vault())
  pi.exec("chmod", { "700", vault() })
  if not pi.fs.stat(vault() .. "/objects") then git("init", "--quiet", "--template=") end
  pi.fs.write(vault() .. "/info/attributes", ATTRIBUTES)
  local exclude = pi.exec("git", { "rev-parse", "--git-path", "info/exclude" }, { cwd = root() })
  local patterns = exclude.code == 0 and pi.fs.read(pi.fs.resolve(pi.text.trim(exclude.stdout), root()))
  pi.fs.write(vault() .. "/info/exclude", patterns or "")
  git("prune", "--expire=" .. KEEP)
  local index = pi.fs.temp_dir() .. "/index"
  pi.exec("cp", { "-p", vault() .. "/index", index }) -- git trusts an index by its time
  return index
end

---Records the files as they are.
---@return string tree
local function snapshot()
  local project = assert(root())
  return pi.lock("index", function()
    local is_first = not indexes[project]
    local index = indexes[project] or prepare()
    indexes[project] = index
    pi.fs.remove(index .. ".lock")
    git("add", "--all", "--ignore-errors")
    local tree = git("write-tree")
    git("commit-tree", "--no-gpg-sign", "-m", "checkpoint", tree) -- `prune` spares what a recent object refers to
    if is_first then -- so that the next run reads only the files that have changed
      local copy = vault() .. "/index-" .. pi.text.sha256(index):sub(1, 8)
      pi.exec("cp", { "-p", index, copy })
      pcall(pi.fs.rename, copy, vault() .. "/index")
    end
    return tree
  end)
end

---The files' state at the branch's last checkpoint.
---@return string? tree
local function recorded()
  local last = pi.session.last("checkpoint")
  return last and last.root == root() and tostring(last.tree):match("^%x+$") or nil
end

local function record()
  local project = root()
  if not project or indexes[project] == false then return end
  local ok, tree = pcall(snapshot)
  if not ok then
    indexes[project] = false
    pi.session.append("checkpoint", {}) -- so that an older one is not taken for the state from here on
    pi.ui.notify("Checkpoints are off until /reload: " .. tostring(tree), "warning")
  elseif tree ~= recorded() then
    pi.session.append("checkpoint", { root = project, tree = tree })
  end
end

---Records the files as they are, but for those that git ignored at `tree`. That they are not in it does not mean that
---they were not there, so going back must not delete them.
---@param tree string
---@return string tree
local function snapshot_for(tree)
  local now = snapshot()
  if git("diff-tree", "-r", "--name-only", now, tree, "--", ".gitignore", "*/.gitignore") == "" then return now end
  return pi.lock("index", function()
    local rules, was_there, spared = pi.fs.temp_dir(), {}, {}
    for path in git("ls-tree", "-r", "-z", "--name-only", tree):gmatch("[^\0]+") do
      if ("/" .. path):find("/%.gitignore$") then
        pi.fs.write(rules .. "/" .. path, git("show", tree .. ":" .. path))
      end
      was_there[path] = true
    end
    for path in git("--work-tree", rules, "ls-files", "-z", "-c", "-i", "--exclude-standard"):gmatch("[^\0]+") do
      if not was_there[path] then table.insert(spared, path .. "\0") end
    end
    git_given(table.concat(spared), "update-index", "--force-remove", "-z", "--stdin")
    return git("write-tree")
  end)
end

---What going from one tree to another does, a line a file.
---@return string[]
local function changes(from, to)
  local listing = git("diff-tree", "-r", "-z", "--name-status", "--ignore-submodules", from, to)
  local lines = {}
  for status, path in listing:gmatch("(%u)\0([^\0]+)") do
    table.insert(lines, (VERBS[status] or "restore") .. " " .. path)
  end
  return lines
end

---Shows what would change, and on a yes changes it.
---@param tree string
---@param question string
---@return boolean # whether any file differs
local function offer(tree, question)
  if not pcall(git, "cat-file", "-e", tree) then
    pi.ui.notify("That checkpoint is no longer kept", "warning")
    return true
  end
  local lines = changes(snapshot_for(tree), tree)
  local more = #lines > FILES_LISTED and ("\nand %d more"):format(#lines - FILES_LISTED) or ""
  if #lines > 0 and pi.ui.confirm(question, table.concat(lines, "\n", 1, math.min(#lines, FILES_LISTED)) .. more) then
    local now = snapshot_for(tree) -- again, as files may have changed while the question was open
    pi.store.set("undo " .. root(), now)
    git("read-tree", "-m", "-u", now, tree)
    pi.ui.notify("The files are restored. /checkpoint undo takes that back.")
  end
  return #lines > 0
end

local function offer_recorded()
  local tree = pi.has_ui() and recorded()
  if tree then offer(tree, "Put the files back as they were here?") end
end

pi.on("before_agent_start", function(event)
  if not event.preview then record() end
end)

pi.on("tool_execution_end", function(event)
  if event.agent or event.parentToolCallId then
    return -- the call that these are part of has yet to end
  end
  for _, tool in ipairs(pi.get_tools()) do
    if tool.name == event.toolName and not tool.readOnly then record() end
  end
end)

pi.on("session_tree", offer_recorded)

local went_back = false -- a clone stays at the same point
pi.on("session_before_fork", function(event)
  went_back = event.position == "before"
end)
pi.on("session_start", function(event)
  if event.reason == "fork" and went_back then offer_recorded() end
end)

pi.register_command("checkpoint", {
  description = "Put the files back as they were at this point of the conversation",
  hint = "[undo]",
  handler = function(args)
    if args ~= "" and args ~= "undo" then
      return pi.ui.notify("Use /checkpoint or /checkpoint undo", "warning")
    elseif not root() then
      return pi.ui.notify("Checkpoints need a git repository on this machine, other than your home folder", "warning")
    end
    pi.wait_for_idle()
    local undoing = args == "undo"
    local tree = undoing and pi.store.get("undo " .. root()) or not undoing and recorded()
    if not tree then
      pi.ui.notify(undoing and "There is no restore to undo" or "There is no checkpoint yet")
    elseif not offer(tree, undoing and "Undo the last restore?" or "Put the files back?") then
      pi.ui.notify("The files are already so")
    end
  end,
})
