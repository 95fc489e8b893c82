-- What is known about common programs: which only read, and which change the files that they are given.

---@alias guard.Check fun(args: string[]): boolean

---@param names string
---@return table<string, true>
local function set(names)
  local members = {}
  for name in names:gmatch("%S+") do
    members[name] = true
  end
  return members
end

---@param text string
---@param patterns string[]
local function matches(text, patterns)
  for _, pattern in ipairs(patterns) do
    if text:find(pattern) then return true end
  end
  return false
end

---@param args string[]
---@param patterns string[]
local function count(args, patterns)
  local found = 0
  for _, arg in ipairs(args) do
    found = found + (matches(arg, patterns) and 1 or 0)
  end
  return found
end

---@param patterns string[]
---@return guard.Check
local function without(patterns)
  return function(args)
    return count(args, patterns) == 0
  end
end

---@param patterns string[]
---@return guard.Check
local function only(patterns)
  return function(args)
    return count(args, patterns) == #args
  end
end

local GIT_READS = set([[
  status log diff show blame grep ls-files ls-tree rev-parse rev-list describe shortlog cat-file merge-base show-ref
]])
local GIT_LISTS = set("branch tag remote")

---@type guard.Check
local function git(args)
  local at = 1
  while args[at] == "--no-pager" or args[at] == "-C" do
    at = at + (args[at] == "-C" and 2 or 1)
  end
  local verb, rest = args[at], { table.unpack(args, at + 1) }
  if GIT_LISTS[verb] then return only({ "^%-[alrv]+$", "^%-%-list$", "^%-%-all$", "^%-%-show%-current$" })(rest) end
  local reads = GIT_READS[verb] or (verb == "stash" or verb == "worktree") and rest[1] == "list"
  return reads and without({ "^%-%-ou", "^%-%-op", "^%-%-ext%-", "^%-%w*O" })(rest)
end

---Printing lines and one plain substitution. Other scripts can write files and run commands.
---@type guard.Check
local function sed(args)
  local at = 1
  while args[at] and args[at]:find("^%-[nEr]+$") do
    at = at + 1
  end
  local scripts = { "^[%d,$;pq ]+$", "^/[^/]*/p$", "^/[^/\\[]*/,/[^/]*/p$", "^s/[^/]*/[^/]*/[gp]*$" }
  return matches(args[at] or "", scripts) and without({ "^%-" })({ table.unpack(args, at + 1) })
end

---These only read, whatever their arguments.
local READERS = set([[
  : basename cat cd cmp column comm cut df diff dirname du echo egrep false fgrep grep head id jq ls md5sum nl nproc od
  paste ps pwd readlink realpath rev seq sha256sum sleep stat tac tail tr true type uname wc which whoami
]])

---These only read, given the right arguments. Long options may be abbreviated, hence the short patterns.
---@type table<string, guard.Check>
local CHECKS = {
  ["["] = without({ "^%-v$" }),
  command = function(args)
    return args[1] == "-v"
  end,
  date = only({ "^%+", "^%-[uRI]$" }),
  fd = without({ "^%-%w*[xX]", "^%-%-exec" }),
  file = without({ "^%-%w*C", "^%-%-co" }),
  find = without({ "^%-delete", "^%-exec", "^%-ok", "^%-fprint", "^%-fls" }),
  git = git,
  printf = without({ "^%-v" }),
  rg = without({ "^%-%-pre$", "^%-%-pre=", "^%-%-hostname" }),
  sed = sed,
  sort = without({ "^%-%w*o", "^%-%-o", "^%-%-co" }),
  test = without({ "^%-v$" }),
  tree = without({ "^%-%w*[oR]" }),
  uniq = only({ "^%-[cdiu]+$" }), -- a second file would be written
}

local programs = {}

---These do nothing but write the files that they are given.
programs.WRITERS = set("mkdir tee touch")

---These may change the files that they are given.
programs.CHANGERS = set("chmod chown cp dd install ln mkdir mv patch perl rm rmdir sed shred tee touch truncate unlink")

---These run whatever is piped into them, unless they are given a file.
programs.INTERPRETERS = set("bash dash lua node perl php python ruby sh zsh")

---These run the command that follows them.
programs.RUNNERS = set("builtin command doas env eval exec nice nohup npx setsid ssh sudo timeout watch xargs")

---@param words guard.Word[]
---@return string[]
function programs.texts(words)
  local texts = {}
  for index, word in ipairs(words) do
    texts[index] = word.text
  end
  return texts
end

---The words of a command that look like files it will change, also behind `sudo` and the like.
---@param texts string[]
---@return string[]
function programs.targets(texts)
  for index, text in ipairs(texts) do
    local name = text:match("[^/]*$")
    if programs.CHANGERS[name] then
      local args = table.move(texts, index + 1, #texts, 1, {})
      if name == "dd" then return { table.concat(args, "\0"):match("of=([^\0]*)") } end
      if name == "cp" and count(args, { "^%-%w*t", "^%-%-t" }) == 0 then return { args[#args] } end
      return args
    end
  end
  return {}
end

---Whether a simple command is known to change nothing, its redirections aside.
---@param words guard.Word[]
---@return boolean
function programs.only_reads(words)
  local args = programs.texts(words)
  local name = table.remove(args, 1)
  -- Variables in capitals, such as PATH, decide what other commands do.
  if #args == 0 and name:find("^%l[%l%d_]*=") then return true end
  if name == "for" then return args[2] == "in" and args[1]:find("^%l[%l%d_]*$") ~= nil end
  if name == "xargs" then return READERS[args[args[1] == "-0" and 2 or 1]] == true end
  if READERS[name] then return true end
  for _, word in ipairs(words) do
    if word.varies then return false end
  end
  return CHECKS[name] ~= nil and CHECKS[name](args) == true
end

return programs
