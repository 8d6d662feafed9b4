-- Neovim hides inlay hints and code lenses until asked, and they carry the figures.

local M = {}

--- Neovim 0.11 leaves it to plugins to keep lenses current.
local function refresh_lenses_on_change(buffer)
  local function refresh()
    vim.lsp.codelens.refresh({ bufnr = buffer })
  end
  -- New diagnostics are its only sign that a setting has changed the figures.
  vim.api.nvim_create_autocmd({ "TextChanged", "InsertLeave", "DiagnosticChanged" }, {
    group = vim.api.nvim_create_augroup("warpsight.lenses." .. buffer, {}),
    buffer = buffer,
    callback = refresh,
  })
  refresh()
end

---@param buffer integer
function M.show(buffer)
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  if vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  else
    refresh_lenses_on_change(buffer)
  end
end

return M
