-- A later start, once the parser is built.

local support = require("support")
local test, equal = support.test, support.equal

vim.lsp.enable("warpsight", false)

test("a parser that does not fit the queries gets advice, and the file still opens", function()
  local start = vim.treesitter.start
  vim.treesitter.start = function()
    vim.treesitter.query.parse("kir", "(node_of_a_later_grammar) @keyword")
  end
  vim.cmd.edit("every_form.kir")
  vim.treesitter.start = start
  equal(vim.bo.commentstring, "// %s")
  assert(support.notices[1]:find("Run :WarpsightBuildParser", 1, true), support.notices[1])
end)

test("a file has its colours at once", function()
  vim.cmd.edit("transpose.kir")
  equal(support.colour("shared tile"), "keyword.modifier")
end)

test("the parser can be rebuilt while in use", function()
  vim.cmd.WarpsightBuildParser()
  assert(support.notices[2]:find("Restart Neovim", 1, true), support.notices[2])
  vim.api.nvim_buf_set_lines(0, 0, 0, true, { "target sm_90" })
  equal(support.colour("sm_90"), "constant.builtin")
end)
