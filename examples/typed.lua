-- Calls the per-type functions from LuaJIT, and turns their errors into Lua's.
-- Usage: LD_LIBRARY_PATH=build/lib luajit examples/typed.lua build/share/rekindle/rekindle.cdef
local ffi = require "ffi"

local declarations = assert(arg[1], "give the path of rekindle.cdef")
ffi.cdef(assert(io.open(declarations)):read "*a")
local TH = ffi.load "TH"
TH.THSetErrorMode(TH.TH_ERRORS_RETURN)

local function checked(result)
  if TH.THLastStatus() ~= TH.TH_OK then
    local message = ffi.string(TH.THLastError())
    TH.THClearError()
    error(message, 0)
  end
  return result
end

-- Float.sumall(t) calls THFloatTensor_sumall(t). The garbage collector frees what the constructors return.
local function functions_of(type_name)
  local prefix = "TH" .. type_name .. "Tensor_"
  return setmetatable({}, {
    __index = function(_, name)
      return function(...)
        local result = checked(TH[prefix .. name](...))
        return name:match "^new" and ffi.gc(result, TH[prefix .. "free"]) or result
      end
    end,
  })
end
local Float, Long = functions_of "Float", functions_of "Long"

local scores, best, places = Float.newWithSize1d(5), Float.new(), Long.new()
for i, score in ipairs { 2.5, 9, -1, 7, 4 } do
  Float.set1d(scores, i - 1, score)
end

local largest, sorted = 1, 1
Float.topk(best, places, scores, 2, 0, largest, sorted)
for i = 0, 1 do
  print(("%g at %d"):format(Float.get1d(best, i), tonumber(Long.get1d(places, i))))
end

local _, message = pcall(Float.topk, best, places, scores, 6, 0, largest, sorted)
print("caught: " .. message:gsub(" at %S+$", ""))
print("the result still sums to " .. Float.sumall(best))
