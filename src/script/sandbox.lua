-- The part of the sandbox that is shorter in Lua. It runs once, with the full library.

local sealed_tables, must_abort, compile = ...
local error, rawget, setmetatable, tostring, type = error, rawget, setmetatable, tostring, type
local concat, plain_pcall, plain_xpcall, plain_collect = table.concat, pcall, xpcall, collectgarbage

-- Lua 5.1 does not collect when it meets its memory limit, so it collects sooner than by default.
plain_collect("setpause", 150)

local function refuse_write()
  error("Attempt to modify a readonly table", 2)
end

local function refuse_read(_, name)
  error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
end

-- Lua 5.1 has no read-only tables, so a sealed table is an empty one that reads from another.
local function seal(contents, shown_metatable)
  local sealed = setmetatable({}, { __index = contents, __newindex = refuse_write, __metatable = shown_metatable or false })
  sealed_tables[sealed] = contents
  return sealed
end

local nothing = seal({})

-- Also makes it an error to read what is not there.
local function seal_strictly(contents)
  return seal(setmetatable(contents, { __index = refuse_read }), nothing)
end

local function with_plain_error(is_ok, ...)
  local problem = not is_ok and type((...)) == "table" and rawget((...), "err")
  if type(problem) == "string" then
    return false, problem
  end
  return is_ok, ...
end

local replacements = { loadstring = compile }

function replacements.pcall(...)
  return with_plain_error(plain_pcall(...))
end

-- A handler for an error from the interrupt would run with interrupts off, and could loop for ever.
function replacements.xpcall(body, handler)
  return plain_xpcall(body, function(problem)
    return must_abort() or handler(problem)
  end)
end

-- The reader runs before the parser does: a collection in between would free the chunk's name.
function replacements.load(reader, name)
  local pieces = {}
  for piece in reader do
    if piece == "" then
      break
    end
    pieces[#pieces + 1] = piece
  end
  return compile(concat(pieces), name or "=(load)")
end

-- Stopping or slowing the collector would outlast the script, so those options do nothing.
function replacements.collectgarbage(option, size)
  if option == "stop" or option == "setpause" or option == "setstepmul" then
    return 0
  end
  return plain_collect(option, size)
end

return seal, seal_strictly, replacements
