-- What works with neither the server nor the parser.

local support = require("support")
local test, equal = support.test, support.equal

vim.lsp.enable("warpsight", false)
vim.cmd.edit("every_form.kir")

test("a .kir file opens without complaint", function()
  equal(vim.bo.filetype, "kir")
  equal(support.notices, {})
end)

test("a value is one word", function()
  support.go_to("bits")
  equal(vim.fn.expand("<cword>"), "%bits")
end)

test("= restores the indentation", function()
  local formatted = support.text()
  vim.cmd("silent %left 1 | silent normal! gg=G")
  equal(support.text(), formatted)
end)

test("typing indents, whatever strings and comments hold", function()
  vim.cmd.edit({ "new.kir", bang = true })
  vim.cmd.normal('iregion "//" { // }\rbarrier // {\rreturn\r}')
  equal(support.text(), 'region "//" { // }\n  barrier // {\n  return\n}')
end)

test("gcc comments a line", function()
  support.go_to("return")
  vim.cmd.normal("gcc")
  equal(vim.api.nvim_get_current_line(), "  // return")
end)

test("another file type undoes the options", function()
  vim.bo.filetype = "text"
  equal({ vim.bo.iskeyword, vim.bo.indentexpr }, { vim.go.iskeyword, "" })
end)
