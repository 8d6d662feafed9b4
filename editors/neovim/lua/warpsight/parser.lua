-- Builds the tree-sitter parser, and colours buffers with it.

local M = {}

local this_file = vim.fn.resolve(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p"))
local sources = vim.fs.joinpath(vim.fn.fnamemodify(this_file, ":h:h:h:h"), "tree-sitter-kir/src")
local library = vim.fs.joinpath(vim.fn.stdpath("data"), "site/parser/kir.so")

local is_loaded = false

--- Does nothing without a parser: the server's semantic tokens then give the colours.
---@param buffer integer
function M.start(buffer)
  -- By path, for Neovim does not search a folder that was made after it started.
  local path = vim.uv.fs_stat(library) and library or nil
  local succeeded, problem = pcall(function()
    if vim.treesitter.language.add("kir", { path = path }) then
      is_loaded = true
      vim.treesitter.start(buffer, "kir")
    end
  end)
  if not succeeded then
    local advice = "Warpsight's parser is out of date or damaged. Run :WarpsightBuildParser.\n"
    vim.notify_once(advice .. problem, vim.log.levels.WARN)
  end
end

---@return string? problem
local function compile()
  local command = vim.split(vim.env.CC or "cc", " ", { trimempty = true })
  if vim.fn.executable(command[1]) == 0 then
    return ("there is no `%s`. Install a C compiler, or name one in $CC."):format(command[1])
  end
  local source = vim.fs.joinpath(sources, "parser.c")
  if not vim.uv.fs_stat(source) then
    return source .. " is missing. Keep editors/neovim beside editors/tree-sitter-kir."
  end

  -- Writing over the library in place would crash every Neovim that has it loaded.
  local fresh = library .. ".new"
  vim.fn.mkdir(vim.fs.dirname(library), "p")
  vim.list_extend(command, { "-shared", "-fPIC", "-O2", "-I", sources, source, "-o", fresh })
  local result = vim.system(command, { text = true }):wait()
  if result.code ~= 0 then
    return result.stderr
  end
  local _, problem = vim.uv.fs_rename(fresh, library)
  return problem
end

function M.build()
  local problem = compile()
  if problem then
    vim.notify("Warpsight could not build its parser: " .. problem, vim.log.levels.ERROR)
  elseif is_loaded then
    vim.notify("Built " .. library .. ". Restart Neovim to use it.")
  else
    vim.notify("Built " .. library .. ".")
    for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
      if vim.bo[buffer].filetype == "kir" then
        M.start(buffer)
      end
    end
  end
end

return M
