-- The parts of `io` and `os` that would harm the agent as they are. The standard streams carry the screen or RPC, so
-- output goes to the script's log and input is empty. Commands run through pi.exec, so they wait and can be aborted.

local G, host = ...

local concat, pack, unpack, open, lines, tmpfile = table.concat, table.pack, table.unpack, io.open, io.lines, io.tmpfile

local function yes()
  return true
end

local function nothing()
  return nil
end

local log = { flush = yes, close = yes, setvbuf = yes }

function log:write(...)
  host.log(concat { ... })
  return self
end

local empty = { close = yes, setvbuf = yes, read = nothing }

function empty.lines()
  return nothing
end

function G.print(...)
  local words = pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  host.log(concat(words, "\t") .. "\n")
end

G.warn = G.print
G.io.stdin, G.io.stdout, G.io.stderr = empty, log, log

---@type any, any
local input, output = empty, log

function G.io.input(file)
  input = type(file) == "string" and assert(open(file)) or file or input
  return input
end

function G.io.output(file)
  output = type(file) == "string" and assert(open(file, "w")) or file or output
  return output
end

function G.io.read(...)
  return input:read(...)
end

function G.io.lines(path, ...)
  if path then return lines(path, ...) end
  return input:lines(...)
end

function G.io.write(...)
  return output:write(...)
end

function G.io.flush()
  return output:flush()
end

function G.io.close(file)
  return (file or output):close()
end

for _, name in ipairs { "dofile", "loadfile" } do
  local stock = G[name]
  G[name] = function(path, ...)
    if path == nil then error(name .. " needs a path", 2) end
    return stock(path, ...)
  end
end

function G.os.exit()
  error("os.exit would end the agent without saving; use pi.quit()", 2)
end

---Runs a command, and gives its output and then what os.execute gives.
local function shell(command, stdin)
  local result = G.pi.exec("sh", { "-c", command }, { stdin = stdin })
  host.log(result.stderr)
  return result.stdout, result.code == 0 or nil, "exit", result.code
end

local function logged(text, ...)
  host.log(text)
  return ...
end

function G.os.execute(command)
  if command == nil then return true end
  return logged(shell(command))
end

---The command runs whole: at once if it is read from, and on closing if it is written to.
function G.io.popen(command, mode)
  local file = assert(tmpfile())
  local pipe, ended = {}, nil
  if mode ~= "w" then
    ended = pack(shell(command))
    assert(file:write(ended[1])):seek("set")
  end
  for _, method in ipairs { "read", "lines", "write", "flush", "setvbuf" } do
    pipe[method] = function(_, ...)
      local results = pack(file[method](file, ...))
      if results[1] == file then return pipe end
      return unpack(results, 1, results.n)
    end
  end
  function pipe.close()
    if not ended then
      file:seek("set")
      ended = pack(nil, logged(shell(command, file:read("a"))))
    end
    if io.type(file) == "file" then file:close() end
    return unpack(ended, 2, 4)
  end
  return setmetatable(pipe, { __close = pipe.close })
end
