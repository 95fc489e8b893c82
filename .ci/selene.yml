# What selene may assume. It reads only the syntax of Lua 5.1, so the library of 5.4 is added here.
# The language server checks the fields and arguments of these.
base: lua51
globals:
  pi: { any: true }
  load: { any: true }
  math: { any: true }
  string: { any: true }
  table: { any: true }
  coroutine: { any: true }
  utf8: { any: true }
  xpcall: { any: true }
  rawlen: { any: true }
