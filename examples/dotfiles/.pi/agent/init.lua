-- Runs before the other scripts.
pi.register_shortcut("alt+r", {
  description = "Review the changes",
  handler = function()
    pi.send_user_message("/review", { expand = true })
  end,
})
