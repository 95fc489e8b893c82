-- A provider with a wire API of its own: Ollama's /api/chat, which streams lines of JSON. It sends text alone.
-- A server that speaks an API that pi knows needs no `stream`, only `baseUrl` and `api`.

local SERVER = pi.settings("scripts.provider.server", "http://localhost:11434")

pi.register_provider("plain-ollama", {
  apiKey = "none",
  models = { { id = "llama3.2", contextWindow = 8192 } },
  stream = function(request, job)
    local messages = { { role = "system", content = request.system } }
    for _, message in ipairs(request.messages) do
      table.insert(
        messages,
        { role = message.role == "assistant" and "assistant" or "user", content = pi.text.of(message) }
      )
    end

    local body = { model = request.model.id, messages = messages }
    local response = pi.http({ url = SERVER .. "/api/chat", json = body, method = "POST", stream = true })
    if not response.ok then
      return { isError = true, content = response.read_all(), details = { status = response.status } }
    end

    for line in response.read_line do
      local chunk = pi.json.decode(line)
      job.update(assert(chunk.message, chunk.error).content)
      if chunk.done then
        local usage = { input = chunk.prompt_eval_count, output = chunk.eval_count }
        return { usage = usage, details = { stopReason = chunk.done_reason } }
      end
    end
    error("the connection closed before the answer ended")
  end,
})
