---@type vim.lsp.Config
return {
  cmd = { "warpsight", "lsp" },
  filetypes = { "kir" },
  root_markers = { "warpsight.toml", ".git" },
}
