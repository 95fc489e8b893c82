-- What each Lua state has before its script runs: `pi`, `require`, and calls that wait or are stopped properly.
-- It is loaded without line numbers, so that errors and tracebacks name only the script's own lines.

local G, host = ...

local error, load, rawset, setmetatable, getmetatable = error, load, rawset, setmetatable, getmetatable
local pack, next = table.pack, next
local create, resume, yield, close = coroutine.create, coroutine.resume, coroutine.yield, coroutine.close
local isyieldable, raw_pcall, raw_xpcall = coroutine.isyieldable, pcall, xpcall
local WAIT = host.WAIT

---Host functions answer as pcall does, so that their errors are strings with the caller's line.
local function answer(ok, ...)
  if ok then return ... end
  error((...), 2)
end

---A function that waits leaves its work with the host and yields, and is resumed with the answer.
local function wrap(body, waits)
  if not waits then
    return function(...)
      return answer(body(...))
    end
  end
  return function(...)
    if not isyieldable() then
      error(waits .. " waits, which it cannot do within a callback of gsub, sort or the like", 2)
    end
    local ok, problem = body(...)
    if not ok then error(problem, 2) end
    return answer(yield(WAIT))
  end
end

---A call that was cancelled or ran too long must end, whatever catches its error.
local function caught(ok, ...)
  if not ok then host.check() end
  return ok, ...
end

function G.pcall(...)
  return caught(raw_pcall(...))
end

function G.xpcall(...)
  return caught(raw_xpcall(...))
end

---Passes the waits of a script's own coroutine on to the host.
local function forward(thread, ok, ...)
  if ok and ... == WAIT then return forward(thread, resume(thread, yield(WAIT))) end
  return caught(ok, ...)
end

function G.coroutine.resume(thread, ...)
  return forward(thread, resume(thread, ...))
end

function G.coroutine.wrap(body)
  local thread = create(body)
  local function finish(ok, ...)
    if ok then return ... end
    close(thread)
    error((...), 0)
  end
  return function(...)
    return finish(forward(thread, resume(thread, ...)))
  end
end

---A table whose members are built on first use.
local function namespace(prefix)
  return setmetatable({}, {
    __index = function(self, key)
      local ok, member = host.member(prefix, key)
      if not ok then error(member, 2) end
      if member == WAIT then member = namespace(prefix .. key .. ".") end
      rawset(self, key, member)
      return member
    end,
    __pairs = function(self)
      for _, key in ipairs(host.names(prefix)) do
        rawset(self, key, self[key])
      end
      return next, self, nil
    end,
  })
end

G.pi = namespace("")
G.pi.null = host.null

---The metatable of an event whose large fields are built on first use, and whose unknown ones are errors.
local Lazy = {}

function Lazy:__index(key)
  local meta = getmetatable(self)
  local build = meta.unbuilt[key]
  if build then
    self[key] = build()
  elseif meta.event and type(key) == "string" then
    local ok, problem = host.field(meta.event, key)
    if not ok then error(problem, 2) end
  end
  return rawget(self, key)
end

function Lazy:__newindex(key, value)
  getmetatable(self).unbuilt[key] = nil
  rawset(self, key, value)
end

function Lazy:__pairs()
  for key in next, getmetatable(self).unbuilt do
    Lazy.__index(self, key)
  end
  return next, self, nil
end

local function lazy(unbuilt)
  return { unbuilt = unbuilt, __index = Lazy.__index, __newindex = Lazy.__newindex, __pairs = Lazy.__pairs }
end

local function event(fields, name)
  local meta = getmetatable(fields) or lazy {}
  meta.event = name
  setmetatable(fields, meta)
end

-- The usual path starts with the working folder, whose files may not be trusted.
G.package.path = ""
local loaded, loading = G.package.loaded, {}

---Keeps the traceback of a module's error, which raising it again would lose.
local function traced(problem)
  return type(problem) == "string" and host.traceback(problem) or problem
end

function G.require(name)
  if type(name) ~= "string" then error("require needs the name of a module", 2) end
  if loaded[name] ~= nil then return loaded[name] end
  local chunk, path = G.package.preload[name], ":preload:"
  if not chunk then
    chunk, path = host.module(name, G.package.path)
    if not chunk then error(path, 0) end
  end
  local thread = coroutine.running()
  if loading[name] == thread then error('module "' .. name .. '" requires itself, directly or through others', 2) end
  loading[name] = thread
  local ok, result = raw_xpcall(chunk, traced, name, path)
  loading[name] = nil
  if not ok then error(result, 0) end
  if result ~= nil or loaded[name] == nil then loaded[name] = result == nil or result end
  return loaded[name], path
end

G.debug = { traceback = host.traceback }

local entries = { wrap = wrap, lazy = lazy, event = event }

---Says whether the file returned a function, as an extension of Pi's does.
function entries.file()
  local result = answer(host.main())()
  return type(result) == "function"
end

function entries.console(code)
  local chunk = load("return " .. code, "=lua", "t")
  local problem
  if not chunk then
    chunk, problem = load(code, "=lua", "t")
    if not chunk then error(problem, 0) end
  end
  local results = pack(chunk())
  for index = 1, results.n do
    results[index] = host.show(results[index])
  end
  return table.concat(results, "\n")
end

return entries
