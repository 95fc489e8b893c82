-- Tells whether a path leads to something protected, however it is spelt or linked.

local DEPTH = 3 -- of the search for links in a folder of configuration: far enough for extensions/NAME/init.lua
local UNSEARCHED = { sessions = true, node_modules = true, [".git"] = true }

local paths = {}

---Whether the tools work on another machine, whose links cannot be seen from here.
---@return boolean
function paths.are_remote()
  return (pi.get_place() or {}).cwd ~= nil
end

---The tools' working folder.
---@return string
function paths.cwd()
  return pi.fs.resolve((pi.get_place() or {}).cwd or pi.cwd())
end

---The repository, or else the working folder. A repository of dotfiles in the home folder is no project.
---@return string
function paths.project()
  local known = pi.paths()
  local repository = not paths.are_remote() and known.repository
  return repository and repository ~= pi.fs.realpath(known.home) and repository or paths.cwd()
end

---@param path string absolute
---@return string
function paths.real(path)
  return paths.are_remote() and path or pi.fs.realpath(path)
end

---Whether `path` is `folder` or below it.
---@param path string
---@param folder string
---@return boolean
function paths.within(path, folder)
  local start = folder:gsub("/?$", "/", 1)
  return (path .. "/"):sub(1, #start) == start
end

---Where all that decides what pi runs really is: scripts, settings, trust.json, and whatever links among them lead to.
---@return string[]
function paths.config()
  local found, seen = {}, {}
  local function visit(path, depth)
    local about = pi.fs.stat(path)
    if depth == 0 or not about or about.link then
      path = pi.fs.realpath(path)
      if seen[path] then return end
      seen[path], found[#found + 1] = true, path
    end
    for _, entry in ipairs(about and about.type == "folder" and depth < DEPTH and pi.fs.list(path) or {}) do
      if not UNSEARCHED[entry.name] then visit(entry.path, depth + 1) end
    end
  end
  for _, path in ipairs(pi.paths().config) do
    visit(path, 0)
  end
  return found
end

---The names of a file: as it was given, with links followed, and its hard links below `folders`.
---@param path string absolute
---@param folders string[]
---@return string[]
local function names(path, folders)
  local found = { path, paths.real(path) }
  local about = not paths.are_remote() and pi.fs.stat(found[2])
  if about and about.type == "file" and about.links > 1 then
    local args = { table.unpack(folders) }
    table.move({ "-samefile", found[2], "-print0" }, 1, 3, #args + 1, args)
    for name in pi.exec("find", args).stdout:gmatch("[^\0]+") do
      table.insert(found, name)
    end
  end
  return found
end

---Makes a test for paths that are, or are below, one of `places` or a name that is listed.
---Case is ignored, as some file systems ignore it.
---@param places string[] real paths
---@param is_listed fun(name: string): boolean
---@return fun(path: string): boolean
local function tester(places, is_listed)
  local searched = { paths.project(), table.unpack(places) }
  return function(path)
    for _, name in ipairs(names(path, searched)) do
      if is_listed(name) then return true end
      for _, place in ipairs(places) do
        if paths.within(name:lower(), place:lower()) then return true end
      end
    end
    return false
  end
end

---Makes a test for pi's configuration. Any `.pi` counts, since pi may be started beside it one day.
---@return fun(path: string): boolean
function paths.config_test()
  return tester(paths.are_remote() and {} or paths.config(), function(name)
    return (name:lower() .. "/"):find("/.pi/", 1, true) ~= nil
  end)
end

---Makes a test of a name alone. A pattern matches at any depth unless it starts with `/`, `~/` or, for the project,
---`./`; and it covers all that is below what it matches. Outside the project, links before its first wildcard are followed.
---@param patterns string[]
---@return fun(name: string): boolean
function paths.matcher(patterns)
  local globs, starts = {}, { ["."] = paths.project(), ["~"] = paths.real(pi.paths().home), [""] = "" }
  local function add(literal, rest)
    local glob = literal:gsub("[][*?{}\\]", "\\%0") .. rest
    table.move({ glob, glob .. "/**" }, 1, 2, #globs + 1, globs)
  end
  for _, pattern in ipairs(patterns) do
    local first, rest = pattern:gsub("/+$", ""):match("^([^/]*)(.*)$")
    add(starts[first] or "", (starts[first] and "" or "**/" .. first) .. rest)
    local plain = (rest .. "/"):match("^([^][*?{}\\]*)/")
    if starts[first] and first ~= "." and plain ~= "" then
      add(paths.real(starts[first] .. plain), rest:sub(#plain + 1))
    end
  end
  return function(name)
    return pi.text.glob(globs, name, { ignore_case = true })
  end
end

---Makes a test for the files that `patterns` name and `exceptions` do not.
---@param patterns string[]
---@param exceptions string[]
---@return fun(path: string): boolean
function paths.glob_test(patterns, exceptions)
  local matches, is_excepted, places = paths.matcher(patterns), paths.matcher(exceptions), {}
  local function is_listed(name)
    return matches(name) and not is_excepted(name)
  end
  -- A protected name may itself be a link, as `.env` often is. Those in the likely places are followed.
  local function follow(path)
    local real = paths.real(path)
    if real ~= path and is_listed(path) then table.insert(places, real) end
  end
  for _, pattern in ipairs(patterns) do
    follow(pi.fs.resolve(pattern, paths.project()))
  end
  for _, entry in ipairs(paths.are_remote() and {} or pi.fs.list(paths.cwd())) do
    follow(entry.path)
  end
  return tester(places, is_listed)
end

return paths
