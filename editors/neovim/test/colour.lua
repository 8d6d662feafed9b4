-- Building the parser, and what it brings.

local support = require("support")
local test, equal, colour = support.test, support.equal, support.colour

vim.lsp.enable("warpsight", false)
vim.cmd.edit("every_form.kir")

test("a missing compiler is named", function()
  local compiler = vim.env.CC
  vim.env.CC = "no-such-compiler"
  vim.cmd.WarpsightBuildParser()
  vim.env.CC = compiler
  assert(support.notices[1]:find("there is no `no-such-compiler`", 1, true), support.notices[1])
  equal(vim.b.ts_highlight, nil)
end)

test("building the parser colours the open buffer", function()
  vim.cmd.WarpsightBuildParser()
  equal(vim.b.ts_highlight, true)
  equal(colour("kernel"), "keyword.function")
  equal(colour("%t"), "variable")
  equal(colour("% subgroup_size"), "operator")
  equal(colour("lane_id"), "variable.builtin")
  equal(colour("sqrt("), "function.builtin")
  equal(colour("f32x4("), "type.builtin")
  equal(colour("'exit_1"), "label")
end)

test("blocks fold", function()
  vim.wo.foldexpr = "v:lua.vim.treesitter.foldexpr()"
  vim.wo.foldmethod = "expr"
  support.go_to("total = total")
  support.await(function()
    return tostring(vim.fn.foldlevel("."))
  end, "^3$")
end)
