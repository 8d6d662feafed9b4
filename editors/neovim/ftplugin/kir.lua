if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = true

vim.bo.commentstring = "// %s"
vim.bo.comments = "://"
vim.opt_local.formatoptions:remove("t")
vim.opt_local.formatoptions:append("cr")
vim.opt_local.iskeyword:append("%")

-- As the formatter indents.
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.bo.softtabstop = -1

require("warpsight.parser").start(vim.api.nvim_get_current_buf())

vim.b.undo_ftplugin = "setlocal commentstring< comments< formatoptions< iskeyword< expandtab<"
  .. " shiftwidth< softtabstop< | call v:lua.vim.treesitter.stop()"
