-- No statement spans lines, so braces alone decide the indentation, and no parser is needed.

local M = {}

--- The line without its strings, quoted names and comment, any of which may hold a brace.
local function code(number)
  local text = [[\v"%(\\.|[^"\\])*"|`%(\\.|[^`\\])*`|//.*]]
  return vim.fn.substitute(vim.fn.getline(number), text, "", "g")
end

---@param number integer a line of the current buffer
function M.width(number)
  local previous = vim.fn.prevnonblank(number - 1)
  local opened = code(previous):match("{%s*$") and 1 or 0
  local closed = code(number):match("^%s*}") and 1 or 0
  return math.max(0, vim.fn.indent(previous) + (opened - closed) * vim.fn.shiftwidth())
end

return M
