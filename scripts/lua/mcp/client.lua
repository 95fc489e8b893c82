-- A client of the Model Context Protocol: JSON-RPC over a program's standard streams, or over streamable HTTP.

local VERSION = "2025-11-25"
local EXPIRED = "the session has expired"

---@class mcp.Server an entry of mcp.json, with its variables filled in
---@field command string unless it has a url
---@field args? string[]
---@field env? table<string, string>
---@field cwd? string
---@field url? string
---@field headers? table<string, string>
---@field timeout? number seconds of silence

---@class mcp.Transport
---@field send fun(message: table): (fun(): table?) gives a way to read what comes back
---@field is_open fun(): boolean
---@field close fun()
---@field version? string the one agreed on

---@param text string
---@return table? message nil for the banners and logs that some servers print
local function decode(text)
  local ok, message = pcall(pi.json.decode, text)
  return ok and type(message) == "table" and message or nil
end

---@param server mcp.Server
---@param timeout integer
---@return mcp.Transport
local function stdio(server, timeout)
  local process = pi.start(server.command, server.args, { cwd = server.cwd, env = server.env })
  ---@return string never
  local function ended()
    error(("the server ended with status %s. %s"):format(process.wait(1000), pi.text.trim(process.stderr())), 0)
  end
  local function receive()
    return decode(process.read_line(timeout) or ended()) or receive()
  end
  return {
    send = function(message)
      if not pcall(process.write, pi.json.encode(message) .. "\n") then ended() end
      return receive
    end,
    is_open = function()
      return not process.wait(0)
    end,
    close = process.kill,
  }
end

---@param server mcp.Server
---@param timeout integer
---@return mcp.Transport
local function http(server, timeout)
  local transport, session, is_open = {}, nil, true

  local function headers()
    local all = { accept = "application/json, text/event-stream" }
    all["mcp-session-id"], all["mcp-protocol-version"] = session, transport.version
    for name, value in pairs(server.headers or {}) do
      all[name:lower()] = value
    end
    return all
  end

  function transport.send(message)
    -- A redirect could hand the headers, and the key in them, to another host.
    local request = { url = server.url, method = "POST", headers = headers(), json = message, redirects = false }
    request.stream, request.timeout = true, timeout
    local response = pi.http(request)
    if response.status == 404 and session then
      is_open = false
      error(EXPIRED, 0)
    elseif not response.ok then
      local hint = response.status == 401 and " There is no OAuth here: put a token in the server's headers." or ""
      error(("the server answered %d.%s %s"):format(response.status, hint, pi.text.fit(response.read_all(), 300)), 0)
    end
    session = response.headers["mcp-session-id"] or session
    local is_stream = (response.headers["content-type"] or ""):find("text/event-stream", 1, true)
    local function receive()
      if not is_stream then return decode(response.read_all()) end
      local event = response.read_event()
      return event and (decode(event.data) or receive())
    end
    return receive
  end

  function transport.is_open()
    return is_open
  end

  function transport.close()
    if not session then return end
    pcall(pi.http, { url = server.url, method = "DELETE", headers = headers(), redirects = false, timeout = 1000 })
  end

  return transport
end

---The answer to a request of the server's own.
---@param request { id: any, method: string }
local function answer(request)
  local root = { uri = "file://" .. pi.cwd():gsub("[^/]+", pi.url.encode) }
  local result = ({ ping = {}, ["roots/list"] = { roots = { root } } })[request.method]
  local failure = not result and { code = -32601, message = "Method not found" } or nil
  return { jsonrpc = "2.0", id = request.id, result = result, error = failure }
end

---It connects when it is first asked something, and again whenever the server has gone.
---@param name string
---@param server mcp.Server
local function client(name, server)
  local timeout, last_id = math.floor((server.timeout or 60) * 1000), 0
  ---@type mcp.Transport?, integer?
  local transport, unanswered
  ---@class mcp.Client
  ---@field about? { capabilities?: table, instructions?: string } what the server said of itself, once connected
  local self = {}

  ---@param through mcp.Transport
  local function exchange(through, method, params, on_progress)
    -- One that timed out or was aborted. Its answer, should it still come, is passed over.
    if unanswered then
      through.send({ jsonrpc = "2.0", method = "notifications/cancelled", params = { requestId = unanswered } })
    end
    last_id = last_id + 1
    unanswered = last_id
    params._meta = on_progress and { progressToken = last_id }
    for message in through.send({ jsonrpc = "2.0", id = last_id, method = method, params = params }) do
      if message.method and message.id then
        through.send(answer(message))
      elseif message.method == "notifications/progress" and on_progress then
        on_progress(message.params)
      elseif message.id == last_id then
        unanswered = nil
        if message.error then error(message.error.message or "the request failed", 0) end
        return message.result or {}
      end
    end
    error("the server gave no answer", 0)
  end

  function self.close()
    local old = transport
    transport, unanswered, self.about = nil, nil, nil
    if old then old.close() end
  end

  ---@return mcp.Transport
  local function connect()
    if transport and self.about and transport.is_open() then return transport end
    self.close()
    local opened = (server.url and http or stdio)(server, timeout)
    transport = opened
    local about = exchange(opened, "initialize", {
      protocolVersion = VERSION,
      clientInfo = { name = "pi-lua", version = pi.version() },
      -- Over HTTP a server would ask for the roots on a stream that we do not keep open.
      capabilities = { roots = not server.url and {} or nil },
    })
    opened.version = about.protocolVersion
    opened.send({ jsonrpc = "2.0", method = "notifications/initialized" })
    self.about = about
    return opened
  end

  ---Work with one server takes turns. An error names the server.
  ---@param work fun(): any
  local function in_turn(work)
    local ok, result = table.unpack(pi.lock("mcp " .. name, function()
      local first = { pcall(work) }
      return first[2] == EXPIRED and { pcall(work) } or first -- only then is it sure that the server did nothing
    end))
    return ok and result or error(("%s: %s"):format(name, result), 0)
  end

  ---@param method string
  ---@param params table
  ---@param on_progress? fun(progress: { progress: number, total?: number, message?: string })
  ---@return table
  function self.request(method, params, on_progress)
    return in_turn(function()
      return exchange(connect(), method, params, on_progress)
    end)
  end

  ---The server's tools or resources, up to 100 pages of them.
  ---@param kind "tools"|"resources"
  ---@return table[]
  function self.list(kind)
    return in_turn(function()
      local through, all, cursor = connect(), {}, nil
      for _ = 1, (self.about.capabilities or {})[kind] and 100 or 0 do
        local page = exchange(through, kind .. "/list", { cursor = cursor })
        table.move(page[kind] or {}, 1, #(page[kind] or {}), #all + 1, all)
        cursor = page.nextCursor
        if not cursor then break end
      end
      return all
    end)
  end

  return self
end

return client
