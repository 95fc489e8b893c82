-- The servers of mcp.json behind one tool, whose cost is the same for one server as for fifty. Each is connected when
-- it is first used. `/mcp` shows them, and `/mcp NAME` connects one anew. Other scripts get a server's own result from
--
--   pi.emit("mcp:call", { server = "docs", tool = "search", arguments = { query = "x" } })[1]

local new_client = require("mcp.client")

local MATCHES = 8 -- tools that a search shows with their parameters
local IMAGES = { ["image/png"] = true, ["image/jpeg"] = true, ["image/gif"] = true, ["image/webp"] = true }

---@type table<string, { entry: string, client: mcp.Client }>
local connected = {}

---The servers that are on, from the user's mcp.json and those of trusted projects. The files are read at each use.
---@return table<string, table> entries
---@return string[] names in order
local function servers()
  local entries, names = {}, {}
  for _, layer in ipairs(pi.paths().layers) do
    local text = pi.text.trim(pi.fs.read(layer .. "/mcp.json") or "")
    local ok, file = pcall(pi.json.decode, text == "" and "{}" or text)
    if not ok then error(("%s/mcp.json: %s"):format(layer, file), 0) end
    if file.servers and not file.mcpServers then error(layer .. '/mcp.json: "servers" should be "mcpServers"', 0) end
    for name, entry in pairs(file.mcpServers or {}) do
      local base = not (entry.command or entry.url or entry.type) and entries[name]
      for _, key in ipairs(base and { "enabled", "exposure", "toolExposure" } or {}) do
        if entry[key] ~= nil then base[key] = entry[key] end
      end
      entries[name] = base or entry
    end
  end
  for name, entry in pairs(entries) do
    if entry.enabled == false then
      entries[name] = nil
    else
      table.insert(names, name)
    end
  end
  table.sort(names)
  return entries, names
end

---Fills in `${VARIABLE}`, or runs a `!command`, in each value of `env` or `headers`.
---@param values? table<string, string>
---@return table<string, string>
local function filled(values)
  local result = {}
  for key, value in pairs(values or {}) do
    value = tostring(value)
    if value:find("^!") then
      local ran = pi.exec("sh", { "-c", value:sub(2) }, { timeout = 10000 })
      result[key] = ran.code == 0 and pi.text.trim(ran.stdout) or error(("the command for %s failed"):format(key), 0)
    else
      result[key] = value:gsub("%${([%w_]+)}", function(variable)
        return pi.env(variable) or error(("%s needs the variable %s"):format(key, variable), 0)
      end)
    end
  end
  return result
end

---@param word string
---@return string
local function with_home(word)
  return word:find("^~/") and pi.fs.resolve(word) or word
end

---@param name string
---@return mcp.Client client
---@return table entry
local function client_of(name)
  local entries, names = servers()
  local entry = entries[name] or error(("Name one of these servers: %s"):format(table.concat(names, ", ")), 0)
  if entry.type == "sse" then error(name .. ": the old SSE transport is not supported; try its /mcp address", 0) end
  if not (entry.command or entry.url) then error(name .. ": its entry needs a command or a url", 0) end
  pi.lock("entry " .. name, function()
    local known, text = connected[name], pi.json.encode(entry)
    if known and known.entry == text then return end
    if known then known.client.close() end
    local server =
      { url = entry.url, timeout = entry.timeout, env = filled(entry.env), headers = filled(entry.headers) }
    server.command, server.cwd = entry.command and with_home(entry.command), entry.cwd and pi.fs.resolve(entry.cwd)
    for index, arg in ipairs(entry.args or {}) do
      server.args = server.args or {}
      server.args[index] = with_home(tostring(arg))
    end
    connected[name] = { entry = text, client = new_client(name, server) }
  end)
  return connected[name].client, entry
end

---An exact name in `toolExposure` decides, then the longest pattern, then the server's `exposure`.
---@param entry table
---@param tool string
local function is_hidden(entry, tool)
  local rules, best = entry.toolExposure or {}, nil
  for pattern in pairs(rules) do
    local fits = pi.regex.test(tool, "^" .. pi.regex.escape(pattern):gsub("\\%*", ".*") .. "$")
    if fits and (not best or #pattern > #best or #pattern == #best and pattern < best) then best = pattern end
  end
  return (rules[tool] or rules[best] or entry.exposure) == "hidden"
end

---@param name string
---@return { name: string, description?: string, inputSchema?: table }[]
local function tools_of(name)
  local client, entry = client_of(name)
  local tools = {}
  for _, tool in ipairs(client.list("tools")) do
    if not is_hidden(entry, tool.name) then table.insert(tools, tool) end
  end
  return tools
end

---@param tool { inputSchema?: table }
local function parameters(tool)
  local schema = tool.inputSchema or {}
  schema["$schema"] = nil
  return "Arguments: " .. pi.json.encode(schema)
end

---@param text? string
local function brief(text)
  return text and ": " .. pi.text.fit(pi.text.trim(text):match("[^\n]*"), 120) or ""
end

local function overview()
  local entries, names = servers()
  local lines = {}
  for index, name in ipairs(names) do
    local about = connected[name] and connected[name].client.about
    lines[index] = name .. (about and " (connected)" or "") .. brief(entries[name].description)
  end
  return #lines > 0 and table.concat(lines, "\n") or ("No servers are set up in %s/mcp.json."):format(pi.paths().agent)
end

---@param name string
local function contents(name)
  local lines = { "Tools (search for one to see its arguments):" }
  for _, tool in ipairs(tools_of(name)) do
    table.insert(lines, tool.name .. brief(tool.description))
  end
  local client, entry = client_of(name)
  for index, resource in ipairs(entry.exposure ~= "hidden" and client.list("resources") or {}) do
    table.insert(lines, (index == 1 and "\nResources:\n" or "") .. resource.uri .. brief(resource.description))
  end
  local instructions = client.about and client.about.instructions
  return table.concat(lines, "\n")
    .. (instructions and "\n\n" .. pi.text.truncate(instructions, { bytes = 2000 }) or "")
end

---@param query string
---@param names string[] of the servers to search; one that fails does not stop the others
local function search(query, names)
  local hits, failures, searches = {}, {}, {}
  for index, name in ipairs(names) do
    searches[index] = function()
      local ok, tools = pcall(tools_of, name)
      if not ok then return table.insert(failures, tostring(tools)) end
      for _, tool in ipairs(tools) do
        local score = tool.name == query and 100 or 0
        for word in query:lower():gmatch("[%w\128-\255]+") do
          score = score + (tool.name:lower():find(word, 1, true) and 3 or 0)
          score = score + ((name .. " " .. (tool.description or "")):lower():find(word, 1, true) and 1 or 0)
        end
        local text = ("server %s, tool %s: %s\n%s"):format(name, tool.name, tool.description or "", parameters(tool))
        if score > 0 then table.insert(hits, { score = score, text = text }) end
      end
    end
  end
  pi.parallel(searches)
  table.sort(hits, function(a, b)
    return a.score > b.score or a.score == b.score and a.text < b.text
  end)
  local found = { "No tool matches." }
  for index = 1, math.min(#hits, MATCHES) do
    found[index] = hits[index].text
  end
  return table.concat(table.move(failures, 1, #failures, #found + 1, found), "\n\n")
end

---@param request { server: string, tool: string, arguments?: table }
---@param on_progress? fun(progress: table)
---@return { content?: table[], structuredContent?: any, isError?: boolean }
local function call(request, on_progress)
  local client, entry = client_of(request.server)
  if is_hidden(entry, request.tool) then error(("%s is hidden in mcp.json"):format(request.tool), 0) end
  return client.request("tools/call", { name = request.tool, arguments = request.arguments or {} }, on_progress)
end

---Text past the tools' usual limit is saved to a file.
---@param blocks table[] MCP's content, or the contents of a resource
---@return pi.Content[]
local function content_of(blocks)
  local texts, content = {}, {}
  for _, outer in ipairs(blocks) do
    local block = outer.resource or outer
    if IMAGES[block.mimeType] and (block.data or block.blob) then
      table.insert(content, { type = "image", data = block.data or block.blob, mimeType = block.mimeType })
    elseif block.type == "resource_link" then
      table.insert(texts, "Resource " .. block.uri .. brief(block.description))
    else
      table.insert(texts, block.text or ("[%s, which cannot be shown]"):format(block.mimeType or block.type))
    end
  end
  local text = table.concat(texts, "\n")
  local shown = pi.text.truncate(text)
  if shown ~= text then
    local file = pi.fs.temp_dir() .. "/pi-output-1.log" -- which `read` finds wherever the tools are
    pi.fs.write(file, text)
    shown = ("%s\n[All of it is in %s]"):format(shown, file)
  end
  table.insert(content, 1, { type = "text", text = shown ~= "" and shown or "[No text.]" })
  return content
end

---@param args { server: string, tool: string, arguments?: table }
---@param job { update: fun(text: string) }
---@return pi.ToolOutput
local function run(args, job)
  local result = call(args, function(step)
    job.update(step.message or ("%s of %s"):format(step.progress, step.total or "?"))
  end)
  local blocks = result.content or {}
  if #blocks == 0 and result.structuredContent then blocks = { { text = pi.json.encode(result.structuredContent) } } end
  -- The model may have guessed the arguments.
  for _, tool in ipairs(result.isError and tools_of(args.server) or {}) do
    if tool.name == args.tool then table.insert(blocks, { text = parameters(tool) }) end
  end
  return { content = content_of(blocks), isError = result.isError == true }
end

pi.register_tool {
  name = "mcp",
  description = "Use the user's MCP servers. With nothing: lists them. With server: lists its tools and resources. "
    .. "With search: finds tools and their arguments. With server, tool and arguments: calls one. "
    .. "With server and resource (a URI): reads it.",
  parameters = {
    type = "object",
    properties = {
      server = { type = "string" },
      search = { type = "string" },
      tool = { type = "string" },
      arguments = { type = "object" },
      resource = { type = "string" },
    },
  },
  execute = function(args, job)
    for key, value in pairs(args) do
      args[key] = value ~= "" and value or nil -- some models fill in every parameter
    end
    if args.tool then return run(args, job) end
    if args.resource then
      local client, entry = client_of(args.server)
      if entry.exposure == "hidden" then error(args.server .. " is hidden in mcp.json", 0) end
      return { content = content_of(client.request("resources/read", { uri = args.resource }).contents or {}) }
    end
    local names = args.server and { args.server } or select(2, servers())
    return pi.text.truncate(
      args.search and search(args.search, names) or args.server and contents(args.server) or overview()
    )
  end,
}

pi.on("mcp:call", function(request)
  return call(request)
end)

pi.on("session_shutdown", function(event)
  for _, known in pairs((event.reason == "quit" or event.reason == "reload") and connected or {}) do
    known.client.close()
  end
end)

pi.register_command("mcp", {
  description = "List the MCP servers, or connect one anew",
  hint = "[server]",
  complete = function()
    return (select(2, servers()))
  end,
  handler = function(name)
    if connected[name] then connected[name].client.close() end
    connected[name] = nil
    pi.ui.notify(name == "" and overview() or contents(name))
  end,
})
