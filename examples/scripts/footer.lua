-- A footer of one line: the folder, a bar of the window's use, and the model.

local BAR = 10 -- cells

local function draw()
  local model, usage = pi.get_model(), pi.context.usage()
  local percent = usage and usage.percent or 0
  local full = math.min(math.ceil(percent / 100 * BAR), BAR)
  pi.ui.set_footer({
    {
      { text = pi.cwd():match("[^/]*$") .. " ", fg = "accent", bold = true },
      { text = ("▰"):rep(full), fg = percent > 80 and "warning" or "success" },
      { text = ("▱"):rep(BAR - full), fg = "dim" },
      { fill = true },
      { text = model and model.id or "no model", fg = "muted" },
    },
  })
end

pi.on("session_start", draw)
pi.on("session_compact", draw)
pi.on("model_select", draw)
pi.on("turn_end", draw)
