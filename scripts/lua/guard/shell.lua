-- Splits a bash command into the simple commands that it can run, those inside substitutions and loops included.
-- It knows the syntax that people write every day, and refuses the rest rather than guess.

---@class guard.Word
---@field text string without its quotes; an expansion stays as it was written
---@field varies? boolean the shell may turn it into any words at all
---@field glob? boolean the shell may turn it into several paths, which start as it does

---@class guard.Part
---@field words guard.Word[]
---@field outputs guard.Word[] the files that its redirections write
---@field input? string the text of its here-documents

local KEYWORDS = " if then elif else fi while until do done time ! { } "
local DEEPEST = 16
local UNREAD = " case function select coproc "
local REDIRECTIONS = { "&>>?", "%d*<<<", "%d*<<%-?", "%d*<[>&]?", "%d*>[>&|]?" }

---@class guard.Reader
---@field source string
---@field at integer
---@field depth integer of parentheses
---@field parts guard.Part[]
local Reader = {}

---@param source string
---@param parts guard.Part[] where the commands found are put
---@return guard.Reader
local function reader(source, parts)
  return setmetatable({ source = source, at = 1, depth = 0, parts = parts }, { __index = Reader })
end

---@param what string
---@return string never
local function refuse(what)
  error(what, 0)
end

---@param pattern string
---@return string?
function Reader:peek(pattern)
  return self.source:match("^" .. pattern, self.at)
end

---@param pattern string
---@return string?
function Reader:take(pattern)
  local found = self:peek(pattern)
  self.at = self.at + #(found or "")
  return found
end

function Reader:skip_blanks()
  if self:take("[ \t]+") or self:take("\\\n") or self:take("#[^\n]*") then return self:skip_blanks() end
end

---Reads what starts with `$` or a backtick.
---@param word guard.Word
---@return string
function Reader:expansion(word)
  local from, plain = self.at, "[^}$`'\"\\(]*}"
  if self:take("%$%(%(") or self:take("%$%[") then
    refuse("arithmetic") -- which runs commands that are hidden in variables
  elseif self:take("%$%(") then
    self:commands(true)
  elseif self:peek("`") then
    local quoted = self:take("`[^`\\]*`") or refuse("backticks that are nested or open")
    reader(quoted:sub(2, -2), self.parts):commands()
  elseif self:take("%${") then
    local simple = self:take("[%w_]+}") or self:take("[%w_]+[#%%/]" .. plain) or self:take("[%w_]+:?[-+]" .. plain)
    if not simple then refuse("an intricate ${...}") end
  elseif self:take("%$\\\n") then
    refuse("a line that ends in $\\")
  elseif not self:take("%$[%w_]+") and not self:take("%$[@*#?$!-]") then
    return self:take("%$") --[[@as string]]
  end
  word.varies = true
  return self.source:sub(from, self.at - 1)
end

---Reads text in which only expansions are special: up to a double quote, or all of a here-document.
---@param word guard.Word
---@param closer '"'|""
---@return string
function Reader:interpolated(word, closer)
  local pieces = {}
  while not self:take(closer == "" and "$" or closer) do
    local escaped = self:take('\\[$`"\\\n]')
    pieces[#pieces + 1] = escaped and escaped:sub(2):gsub("\n", "")
      or self:peek("[$`]") and self:expansion(word)
      or self:take('.[^$`"\\]*')
      or refuse("an open quote")
  end
  return table.concat(pieces)
end

---@param word guard.Word
---@param is_first boolean
---@return string? piece nil at the end of the word
function Reader:piece(word, is_first)
  if self:take("[<>]%(") then
    self:commands(true)
    word.varies = true
    return "<(...)"
  elseif self:peek("'") then
    return (self:take("'[^']*'") or refuse("an open quote")):sub(2, -2)
  elseif self:peek("%$['\"]") then
    local quoted = self:take("%$'[^']*'")
    if not quoted or quoted:find("\\'$") then refuse("intricate quoting") end
    word.varies = true
    return quoted
  elseif self:take('"') then
    return self:interpolated(word, '"')
  elseif self:peek("[$`]") then
    return self:expansion(word)
  elseif self:take("\\") then
    return self:take("\n") and "" or self:take(".") or "\\"
  end
  local bare = self:take("[^ \t\n;&|()<>'\"$`\\]+")
  if not bare then return nil end
  word.glob = word.glob or bare:find("[*?[]") ~= nil
  local has_braces = bare:gsub("{%w*}", ""):find("{")
  if has_braces or is_first and bare:find("^~") and not (bare .. "/"):find("^~/") then word.varies = true end
  return bare
end

---@return guard.Word? word
---@return string written
function Reader:word()
  local word, pieces, from = { text = "" }, {}, self.at
  repeat
    local piece = self:piece(word, #pieces == 0)
    pieces[#pieces + 1] = piece
  until not piece
  local written = self.source:sub(from, self.at - 1)
  word.text = table.concat(pieces)
  word.glob = word.glob and word.text ~= "["
  -- `*` could stand for a file named `-delete`; and a quoted `~` is not the home folder.
  if word.glob and word.text:find("^[-*?[]") or word.text:find("^~") and not written:find("^~") then
    word.varies = true
  end
  return #pieces > 0 and word or nil, written
end

---Skips the lines of a here-document, but for the commands in them.
---@param document { part: guard.Part, delimiter: string, is_quoted: boolean, strips_tabs: boolean }
function Reader:document(document)
  local from, ending = self.at, document.delimiter
  repeat
    if self:peek("$") then refuse("a here-document with no end") end
    local line = self:take("[^\n]*") or ""
    self:take("\n")
    line = document.strips_tabs and line:gsub("^\t+", "") or line
    local may_end_sooner = line:sub(1, #ending) == ending and line:find(")", #ending + 1, true)
    if may_end_sooner or not document.is_quoted and line:find("\\$") then refuse("an intricate here-document") end
  until line == ending
  local text = self.source:sub(from, self.at - 1)
  document.part.input = (document.part.input or "") .. text
  if not document.is_quoted then reader(text, self.parts):interpolated({ text = "" }, "") end
end

---@param part guard.Part
---@param documents table[] the here-documents that start on the next line
---@return boolean found
function Reader:redirection(part, documents)
  local operator
  for _, pattern in ipairs(self:peek("%d*[<>]%(") and {} or REDIRECTIONS) do
    operator = operator or self:take(pattern)
  end
  if not operator then return false end
  self:take("[ \t]*")
  local target, written = self:word()
  if not target or target.text == "" then error("a redirection with no file", 0) end
  if operator:find("^%d*<<%-?$") then
    if target.varies then refuse("an intricate here-document") end
    local is_quoted = written:gsub("\\\n", "") ~= target.text
    local strips_tabs = operator:find("%-$") ~= nil
    table.insert(documents, { part = part, delimiter = target.text, is_quoted = is_quoted, strips_tabs = strips_tabs })
  elseif target.text:find("^/dev/[tu][cd]p/") then
    refuse("a redirection to the network")
  elseif operator:find("&$") then
    if not target.text:find("^%d$") and target.text ~= "-" then refuse(operator .. " before a name") end -- expanded twice
  elseif operator:find(">") then
    table.insert(part.outputs, target)
  end
  return true
end

---Reads commands up to the end, or up to a closing parenthesis.
---@param is_nested? boolean
function Reader:commands(is_nested)
  local part, documents = { words = {}, outputs = {} }, {}
  self.depth = self.depth + 1
  if self.depth > DEEPEST then refuse("deep nesting") end
  local function finish()
    if #part.words + #part.outputs > 0 then table.insert(self.parts, part) end
    part = { words = {}, outputs = {} }
  end
  while true do
    self:skip_blanks()
    if self:take(is_nested and "%)" or "$") then
      if #documents > 0 then refuse("a here-document with no end") end
      self.depth = self.depth - 1
      return finish()
    elseif self:take("\n") then
      finish()
      while #documents > 0 do
        self:document(table.remove(documents, 1))
      end
    elseif self:take("%(") then
      if #part.words > 0 or self:peek("[(\\]") then refuse("a function, an array or arithmetic") end
      self:commands(true)
    elseif not self:peek("&>") and self:take("[;&|]") then
      finish()
    elseif not self:redirection(part, documents) then
      local word, written = self:word()
      local opening = #part.words == 0 and " " .. written .. " "
      if not word then refuse("unbalanced parentheses") end
      if written:find("^{.*}$") and self:peek("[<>]") then refuse("a named file descriptor") end
      if opening and UNREAD:find(opening, 1, true) then refuse(written) end
      if not (opening and KEYWORDS:find(opening, 1, true)) then table.insert(part.words, word) end
    end
  end
end

local shell = {}

---@param command string
---@return guard.Part[]? parts
---@return string? obstacle what could not be read
function shell.split(command)
  local parts = {}
  local ok, obstacle = pcall(Reader.commands, reader(command, parts))
  if ok then return parts end
  return nil, tostring(obstacle)
end

return shell
