-- Long jobs, such as servers, watchers and slow builds, that run while the conversation goes on. Each is judged by the
-- guards as a `bash` call, and runs where `bash` would. The model hears when one ends. `/jobs` shows and stops them.
-- They end with pi, or when this script is reloaded.

---@class background.Job
---@field id integer
---@field command string
---@field log string
---@field process pi.Process
---@field code? integer its exit status
---@field stopped? boolean
---@field watched? boolean whether a call is waiting for it, and so will tell of its end

local MOST_RUNNING = 16
local LOG_LIMIT = 256 * 1024 * 1024 -- bytes; a job that prints more is stopped before it fills the disk
local TAIL_LINES, TAIL_BYTES = 60, 8000
local FIRST_LOOK, LONGEST_WAIT = 0.5, 600 -- seconds

---@type background.Job[]
local jobs = {}
local folder, log_watch

---@return background.Job[]
local function running()
  local found = {}
  for _, job in ipairs(jobs) do
    if not job.code then table.insert(found, job) end
  end
  return found
end

---@param job background.Job
---@return string
local function describe(job)
  local state = job.stopped and "stopped" or job.code and "exit status " .. job.code or "running"
  return ("Job %d (%s): %s"):format(job.id, state, pi.text.fit(job.command:gsub("%s+", " "), 80))
end

---@param job background.Job
---@param lines? integer
---@return string
local function report(job, lines)
  local tail = pi.fs.read(job.log, { tail = TAIL_BYTES }) or ""
  local all = pi.text.lines(tail)
  local first = math.max(#all - (lines or TAIL_LINES) + 1, 1)
  local cut = (first > 1 or #tail >= TAIL_BYTES) and "\n[All of it is in " .. job.log .. "]" or ""
  return describe(job) .. "\n" .. (#all > 0 and table.concat(all, "\n", first) or "No output.") .. cut
end

---@param job background.Job
local function stop(job)
  if not job.code then
    job.stopped = true
    job.process.kill()
    job.code = job.process.wait()
  end
end

---Tells the model without starting a run: you decide when it next works.
---@param text string
local function announce(text)
  pi.send_message { customType = "background", content = text }
end

local function stop_floods()
  for _, job in ipairs(running()) do
    if (pi.fs.stat(job.log) or { size = 0 }).size > LOG_LIMIT then
      stop(job)
      announce(describe(job) .. "\nIt printed too much.")
    end
  end
end

---Keeps the footer true, and watches the logs only while something writes them.
local function refresh()
  local count = #running()
  pi.ui.set_status("background", count > 0 and ("%d job%s"):format(count, count == 1 and "" or "s") or nil)
  if count > 0 then
    log_watch = log_watch or pi.every(1000, stop_floods)
  elseif log_watch then
    log_watch.cancel()
    log_watch = nil
  end
end

---@param command string
---@return background.Job
local function start(command)
  assert(#running() < MOST_RUNNING, "too many jobs are running; stop one first")
  local argv = pi.shell_command(pi.admit_tool("bash", { command = command }).command)
  folder = folder or pi.fs.temp_dir()
  local job = { id = #jobs + 1, command = command, watched = true }
  -- By such a name, `read` finds it even when the tools work elsewhere.
  job.log = ("%s/pi-output-%d.log"):format(folder, job.id)
  job.process = pi.start(table.remove(argv, 1), argv, {
    log = job.log,
    on_exit = function(code)
      local unheard = not (job.code or job.watched or job.stopped)
      job.code = code
      refresh()
      if unheard then announce(report(job, 10)) end
    end,
  })
  jobs[job.id] = job
  refresh()
  return job
end

---@return string[]
local function list()
  local lines = {}
  for id, job in ipairs(jobs) do
    lines[id] = describe(job)
  end
  return lines
end

pi.register_tool {
  name = "background",
  description = "Start a long shell command as a job, or give id for a job's latest output. With neither, list jobs. "
    .. "You are told when one ends.",
  parameters = {
    type = "object",
    properties = {
      command = { type = "string" },
      id = { type = "integer" },
      wait = { type = "number", description = "Seconds to wait for it to end" },
      stop = { type = "boolean" },
    },
  },
  execute = function(args)
    local is_new = (args.command or "") ~= ""
    local job = is_new and start(args.command) or jobs[args.id]
    if not job then
      local known = #jobs > 0 and table.concat(list(), "\n") or "There are no jobs."
      return args.id and { content = ("There is no job %d.\n%s"):format(args.id, known), isError = true } or known
    end
    if args.stop and not is_new then
      stop(job)
    elseif not job.code then
      -- A command that fails at once should say so at once.
      local seconds = math.max(math.min(args.wait or 0, LONGEST_WAIT), is_new and FIRST_LOOK or 0)
      job.watched = true
      job.code = job.process.wait(math.ceil(seconds * 1000)) or job.code
      job.watched = false
    end
    return report(job)
  end,
}

-- Esc ends a call in the middle of its wait.
pi.on("agent_settled", function()
  for _, job in ipairs(jobs) do
    job.watched = false
  end
end)

pi.register_command("jobs", {
  description = "Show or stop background jobs",
  handler = function()
    if #jobs == 0 then return pi.ui.notify("There are no jobs") end
    local choice = pi.ui.select("Jobs", list())
    local job = choice and jobs[tonumber(choice:match("%d+"))]
    if job and job.code then
      pi.ui.notify(report(job))
    elseif job and pi.ui.select(report(job, 10), { "Leave it running", "Stop it" }) == "Stop it" then
      stop(job)
      announce(describe(job) .. "\nThe user stopped it.")
    end
  end,
})
