-- /raycaster: a first-person maze to play while the agent works. Gather the gems, and shoot the ghosts before they
-- reach you. Closing it pauses the game.

local floor, min, max, abs = math.floor, math.min, math.max, math.abs

local LENS = 0.66 -- half the width of the view, one square ahead
local WALK, TURN = 3.2, 2.6 -- squares, and radians, a second
local HOLD = { walk = 0.16, strafe = 0.16, turn = 0.08 } -- seconds that a key counts as held: no release is reported
local LARGEST = { width = 160, height = 46 } -- in cells; beyond this a terminal cannot keep up
local BRICKS = { 0xb5533c, 0x4f7fb5, 0x6a9955, 0xa887c9 } -- by level

---Each key's control, and which way it pushes.
local KEYS = {
  w = { "walk", 1 },
  up = { "walk", 1 },
  s = { "walk", -1 },
  down = { "walk", -1 },
  a = { "strafe", -1 },
  d = { "strafe", 1 },
  left = { "turn", -1 },
  right = { "turn", 1 },
}

local INK = { o = 0xe8ecf4, x = 0x20243a, c = 0x3fd9e8, l = 0xc9f8ff, b = 0x1f8fb0 }
local SIZES = { gem = 0.3, ghost = 0.7 } -- in squares
local SPRITES = {
  gem = { "  llcc  ", " lllccb ", "llcccbbb", "cccccbbb", " cccbbb ", "  ccbb  ", "   cb   ", "        " },
  ghost = { "  oooo  ", " oooooo ", "oxxooxxo", "oxxooxxo", "oooooooo", "oooxxooo", "oooooooo", "o oo oo " },
}

---@class raycaster.Thing
---@field kind "gem"|"ghost"
---@field x number
---@field y number

local game ---@type table

---A maze of `size` squares each way, dug depth first, with some more doors so that it has loops.
---@param size integer An odd number.
---@return boolean[][] walls By row and column, from 0.
local function dig(size)
  local walls = {}
  for y = 0, size - 1 do
    walls[y] = {}
    for x = 0, size - 1 do
      walls[y][x] = true
    end
  end

  local function visit(x, y)
    walls[y][x] = false
    local ways = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }
    while #ways > 0 do
      local dx, dy = table.unpack(table.remove(ways, math.random(#ways)))
      local beyond = (walls[y + 2 * dy] or {})[x + 2 * dx]
      if beyond or (beyond == false and math.random() < 0.1) then walls[y + dy][x + dx] = false end
      if beyond then visit(x + 2 * dx, y + 2 * dy) end
    end
  end
  visit(1, 1)
  walls[1][2] = false -- the player starts facing this way
  return walls
end

---@param level integer
---@param score integer
local function start(level, score)
  local rooms = min(4 + level, 10)
  game = { level = level, score = score, health = 100, x = 1.5, y = 1.5, angle = 0, held = {}, shot = 0, hurt = 0 }
  game.size, game.gems, game.things = 2 * rooms + 1, 2 + level, {}
  game.walls = dig(game.size)
  for index = 1, game.gems + level do
    local kind = index <= game.gems and "gem" or "ghost"
    local nearest = kind == "gem" and 1 or 3
    local x, y = 2 * math.random(nearest, rooms - 1) + 1.5, 2 * math.random(0, rooms - 1) + 1.5
    table.insert(game.things, { kind = kind, x = x, y = y })
  end
end

---Follows a ray from the player, square by square, to the first wall.
---@return number depth, number along Where on the wall, from 0 to 1.
---@return boolean shaded Whether the wall faces north or south.
local function cast(dx, dy)
  local x, y = floor(game.x), floor(game.y)
  local stride_x, stride_y = abs(1 / dx), abs(1 / dy)
  local next_x = (dx < 0 and game.x - x or x + 1 - game.x) * stride_x
  local next_y = (dy < 0 and game.y - y or y + 1 - game.y) * stride_y
  local depth, shaded
  repeat
    shaded = next_y < next_x
    if shaded then
      depth, next_y, y = next_y, next_y + stride_y, y + (dy < 0 and -1 or 1)
    else
      depth, next_x, x = next_x, next_x + stride_x, x + (dx < 0 and -1 or 1)
    end
  until game.walls[y][x]
  return depth, (shaded and game.x + depth * dx or game.y + depth * dy) % 1, shaded
end

---How far ahead of the player a thing is, and how far to the right.
---@param thing raycaster.Thing
---@return number, number
local function sight(thing)
  local dx, dy, cos, sin = thing.x - game.x, thing.y - game.y, math.cos(game.angle), math.sin(game.angle)
  return dx * cos + dy * sin, dy * cos - dx * sin
end

local function shoot()
  local reach, target = cast(math.cos(game.angle), math.sin(game.angle)), nil
  for index, thing in ipairs(game.things) do
    local ahead, right = sight(thing)
    if thing.kind == "ghost" and ahead > 0 and ahead < reach and abs(right) < 0.4 then
      reach, target = ahead, index
    end
  end
  if target then
    table.remove(game.things, target)
    game.score = game.score + 25
  end
  game.shot = 0.12
end

---Moves the player as the held keys say, sliding along walls.
local function steer(seconds)
  local push = { walk = 0, strafe = 0, turn = 0 }
  for control, key in pairs(game.held) do
    push[control], key.left = key.way * min(seconds, max(key.left, 0)), key.left - seconds
  end
  game.angle = game.angle + TURN * push.turn
  local cos, sin = math.cos(game.angle), math.sin(game.angle)
  local dx, dy = WALK * (cos * push.walk - sin * push.strafe), WALK * (sin * push.walk + cos * push.strafe)
  if not game.walls[floor(game.y)][floor(game.x + dx + (dx < 0 and -0.2 or 0.2))] then game.x = game.x + dx end
  if not game.walls[floor(game.y + dy + (dy < 0 and -0.2 or 0.2))][floor(game.x)] then game.y = game.y + dy end
end

local function advance(seconds)
  steer(seconds)
  game.shot, game.hurt = game.shot - seconds, game.hurt - seconds
  for index = #game.things, 1, -1 do
    local thing = game.things[index]
    local dx, dy = game.x - thing.x, game.y - thing.y
    local distance = math.sqrt(dx * dx + dy * dy)
    if thing.kind == "gem" and distance < 0.5 then
      table.remove(game.things, index)
      game.gems, game.score = game.gems - 1, game.score + 10
    elseif thing.kind == "ghost" and distance < 0.6 then
      game.health, game.hurt = game.health - 25 * seconds, 0.15
    elseif thing.kind == "ghost" then -- walls do not stop it
      local pace = (0.25 + 0.08 * game.level) * seconds / distance
      thing.x, thing.y = thing.x + dx * pace, thing.y + dy * pace
    end
  end
  if game.gems == 0 then start(game.level + 1, game.score + 100) end
end

---A colour in less light. There are few steps, so that most cells stay the same from frame to frame.
local function shade(rgb, light)
  light = floor(min(light, 1) * 12 + 0.5) / 12
  local red, green, blue = floor(rgb / 0x10000), floor(rgb / 0x100) % 0x100, rgb % 0x100
  return floor(red * light) * 0x10000 + floor(green * light) * 0x100 + floor(blue * light)
end

---Paints the ceiling, the floor and the walls.
---@return number[] depths Of the wall in each column.
local function paint_maze(pixels, width, height)
  local backdrop, depths = {}, {}
  for y = 0, height - 1 do
    local surface = game.hurt > 0 and 0x8a1c1c or y < height / 2 and 0x2a3048 or 0x6b6052
    backdrop[y] = shade(surface, 0.15 + abs(2 * y / height - 1))
  end

  local cos, sin, color = math.cos(game.angle), math.sin(game.angle), BRICKS[(game.level - 1) % #BRICKS + 1]
  for x = 1, width do
    local lean = LENS * (2 * (x - 0.5) / width - 1)
    local depth, along, shaded = cast(cos - sin * lean, sin + cos * lean)
    local tall, light = width / (2 * LENS) / max(depth, 0.01), (shaded and 1.6 or 2.2) / (1 + depth)
    local brick, top = shade(color, min(light, shaded and 0.8 or 1)), (height - tall) / 2
    local mortar = depth < 4 and shade(brick, 0.65) or brick -- from afar, joints would only flicker
    for y = 0, height - 1 do
      local course, pixel = (y + 0.5 - top) / tall * 4, backdrop[y]
      if course >= 0 and course < 4 then
        local is_joint = course % 1 < 0.14 or (along * 2 + (course % 2 < 1 and 0 or 0.5)) % 1 < 0.07
        pixel = is_joint and mortar or brick
      end
      pixels[y * width + x] = pixel
    end
    depths[x] = depth
  end
  return depths
end

---Paints the gems and ghosts, the farthest first, wherever no wall is nearer.
local function paint_things(pixels, width, height, depths)
  table.sort(game.things, function(a, b)
    return sight(a) > sight(b)
  end)
  for _, thing in ipairs(game.things) do
    local sprite, ahead, right = SPRITES[thing.kind], sight(thing)
    local scale = width / (2 * LENS) / max(ahead, 0.2)
    local size, bob = SIZES[thing.kind] * scale, 0.1 + 0.04 * math.sin(pi.clock() / 300 + thing.x)
    local left, top = width / 2 + right * scale - size / 2, height / 2 + bob * scale - size / 2
    for x = max(floor(left) + 1, 1), ahead > 0.2 and min(floor(left + size), width) or 0 do
      local column = math.ceil((x - left) / size * 8)
      for y = max(floor(top) + 1, 0), ahead < depths[x] and min(floor(top + size), height - 1) or -1 do
        local ink = INK[(sprite[math.ceil((y - top) / size * 8)] or ""):sub(column, column)]
        pixels[y * width + x] = ink or pixels[y * width + x]
      end
    end
  end
end

local function paint_map(view)
  for y = 0, game.size - 1 do
    for x = 0, game.size - 1 do
      view.rect(x + 2, y + 2, 1, 1, game.walls[y][x] and 0x565d70 or 0x10121a)
    end
  end
  for _, thing in ipairs(game.things) do
    view.rect(floor(thing.x) + 2, floor(thing.y) + 2, 1, 1, thing.kind == "gem" and INK.c or INK.o)
  end
  view.rect(floor(game.x + math.cos(game.angle)) + 2, floor(game.y + math.sin(game.angle)) + 2, 1, 1, 0x8a7420)
  view.rect(floor(game.x) + 2, floor(game.y) + 2, 1, 1, 0xffd83d)
end

local function draw(view, pixels, width, height)
  local middle = floor(width / 2)
  paint_things(pixels, width, height, paint_maze(pixels, width, height))
  view.canvas(width, height)
  view.pixels(1, 1, width, pixels)
  paint_map(view)
  if game.shot > 0 then view.rect(middle, floor(height / 2), 2, height, 0xffe9a0) end
  view.rect(middle, floor(height / 2), 2, 1, 0xffffff)
  view.rect(middle - 1, height - 4, 4, 5, 0x8890a0)

  local score = ("level %d · gems left %d · score %d · "):format(game.level, game.gems, game.score)
  local health = { text = ("health %d"):format(math.ceil(max(game.health, 0))), fg = game.hurt > 0 and "error" or nil }
  local agent = pi.is_idle() and { text = "agent idle", fg = "success" } or { text = "agent working", fg = "muted" }
  local help = game.health > 0
      and { text = "arrows or w s move · a d sidestep · space shoots · esc pauses", fg = "dim" }
    or { text = "The ghosts got you. Enter starts again.", fg = "error" }
  view.draw({ { score, health, { fill = true }, agent }, help })
end

local function play()
  if pi.mode() ~= "tui" then return pi.ui.notify("The raycaster needs the terminal interface.", "warning") end
  if not game then start(1, 0) end

  local pixels, width, height, before = {}, 1, 1, pi.clock()
  local window = { title = "Raycaster", fps = 30, width = LARGEST.width, height = LARGEST.height }
  pi.ui.overlay(window, function(event, view)
    if event.type == "resize" then
      pixels, width, height = {}, max(event.width, 1), 2 * max(event.height - 2, 1)
    elseif event.type == "tick" then
      local seconds = min((pi.clock() - before) / 1000, 0.1)
      before = pi.clock()
      advance(game.health > 0 and seconds or 0)
      draw(view, pixels, width, height)
    elseif KEYS[event.key] then
      local control, way = table.unpack(KEYS[event.key])
      game.held[control] = { way = way, left = HOLD[control] }
    elseif event.key == "space" and game.health > 0 then
      shoot()
    elseif event.key == "enter" and game.health <= 0 then
      start(1, 0)
    elseif event.key == "q" then
      view.close()
    end
  end)
end

pi.register_command("raycaster", { description = "Play a maze game while the agent works", handler = play })
