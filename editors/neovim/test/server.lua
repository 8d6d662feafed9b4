-- The server at work on a transpose whose tile has a bank conflict.

local support = require("support")
local test, equal, await = support.test, support.equal, support.await

local CONFLICT = "load tile"

vim.lsp.config(
  "warpsight",
  { settings = { warpsight = { rules = { ["bank-conflict"] = "error" } } } }
)
vim.cmd.edit("transpose.kir")

local function conflicts()
  return vim
    .iter(vim.diagnostic.get(0))
    :filter(function(it)
      return it.code == "bank-conflict"
    end)
    :map(function(it)
      return ("%d %s %s"):format(it.lnum + 1, vim.diagnostic.severity[it.severity], it.message)
    end)
    :join("\n")
end

local function floating_text()
  local window = vim.b.lsp_floating_preview
  return window and support.text(vim.api.nvim_win_get_buf(window)) or ""
end

local function conflict_hints()
  support.go_to(CONFLICT)
  local labels = {}
  for _, it in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    if it.inlay_hint.position.line + 1 == vim.fn.line(".") then
      table.insert(labels, vim.inspect(it.inlay_hint.label))
    end
  end
  return table.concat(labels, "\n")
end

local function lenses()
  local found = vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = 0 } or 0)
  return vim
    .iter(found)
    :map(function(it)
      return (it.lens or it).command.title
    end)
    :join("\n")
end

test("a diagnostic marks the conflict, with the severity that the user set", function()
  support.go_to(CONFLICT)
  await(conflicts, "^" .. vim.fn.line(".") .. " ERROR 32%-way bank conflict")
end)

test("semantic tokens colour the file without a parser", function()
  equal(vim.b.ts_highlight, nil)
  support.go_to("TILE =")
  await(function()
    return vim.inspect(vim.lsp.semantic_tokens.get_at_pos())
  end, "type = ")
end)

test("K shows the cost and its picture", function()
  support.go_to(CONFLICT)
  vim.cmd.normal("K")
  local hover = await(floating_text, "32 wavefronts")
  assert(hover:find("```text\n.*" .. ("#"):rep(32) .. ".*\n```"), hover)
  assert(not hover:find("data:image"), hover)
end)

test("an inlay hint and a code lens show the cost", function()
  await(conflict_hints, "32%-way")
  await(lenses, "32%-way")
end)

test("a changed setting applies without a restart", function()
  local client = vim.lsp.get_clients({ name = "warpsight" })[1]
  client.settings = { warpsight = { banks = 16 } }
  client:notify("workspace/didChangeConfiguration", { settings = client.settings })
  await(conflicts, "WARN 16%-way bank conflict")
  await(conflict_hints, "16%-way")
  await(lenses, "16%-way")
end)

test("gra pads the tile, and the figures follow", function()
  vim.ui.select = function(actions, options, choose)
    choose(vim.iter(actions):find(function(action)
      return options.format_item(action):find("^Pad")
    end))
  end
  support.go_to(CONFLICT)
  vim.cmd.normal("gra")
  await(support.text, "shared tile: f32%[TILE%]%[TILE %+ 1%]")
  await(conflicts, "^$")
  await(conflict_hints, "conflict%-free")
  await(function()
    return lenses():find("%-way") and "" or lenses()
  end, "accesses")
end)
