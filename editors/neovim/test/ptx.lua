-- PTX, in its own buffer and on the lines of its source.

local support = require("support")
local test, equal, await = support.test, support.equal, support.await

-- As the README has it.
vim.lsp.config("warpsight", { filetypes = { "kir", "ptx", "cuda", "python" } })

test("a CUDA source that opts in gets the findings of its PTX, and keeps its hints off", function()
  vim.cmd.edit("project/columns.cu")
  await(support.conflicts, "^6 WARN .*32%-way bank conflict")
  equal(vim.lsp.inlay_hint.is_enabled({ bufnr = 0 }), false)
end)

test("a .ptx file is audited", function()
  vim.cmd.edit("project/columns.ptx")
  support.go_to("ld.shared")
  await(support.conflicts, "^" .. vim.fn.line(".") .. " WARN 32%-way bank conflict")
  equal(vim.lsp.inlay_hint.is_enabled({ bufnr = 0 }), true)
end)
