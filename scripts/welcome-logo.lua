-- A logo in place of the start screen. Its colours are roles, so it follows the theme.

local LOGO = {
  "▄██████████▀",
  "  ██   ██   ",
  "  ██   ██   ",
  " ▄█▀   ▀█▄▄ ",
}

local function draw()
  local model = pi.get_model()
  local beside = {
    { { text = "pi ", bold = true }, { text = pi.version(), fg = "dim" } },
    { { text = model and model.provider .. "/" .. model.id or "no model yet: try /login", fg = "muted" } },
    { { text = pi.cwd():match("[^/]+$") or "/", fg = "muted" } },
    { { text = "/ commands · @ files · ! shell · /hotkeys", fg = "dim" } },
  }

  local lines = { "" }
  for row, strokes in ipairs(LOGO) do
    table.insert(lines, { { text = " " .. strokes .. "   ", fg = "accent" }, table.unpack(beside[row]) })
  end
  pi.ui.set_header(lines)
end

pi.on("session_start", draw)
pi.on("model_select", draw)
