-- What the server says about whole kernels, in scratch buffers beside the source.

local M = {}

local VIEWS = {
  report = { method = "warpsight/report", field = "text", filetype = "text", whole_file = true },
  optimized = { method = "warpsight/optimize", field = "kir", filetype = "kir" },
  passes = { method = "warpsight/optimize", field = "explanation", filetype = "text" },
}

local NO_KERNEL = "Warpsight audits no kernel in this buffer."

--- A source has one buffer for each view, which lasts until it is hidden.
local function open(name, source, text)
  local title = ("warpsight://%s/%s"):format(name, vim.api.nvim_buf_get_name(source))
  local buffer = vim.fn.bufadd(title)
  vim.bo[buffer].buftype = "nofile"
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].swapfile = false
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, "\n", { trimempty = true }))
  vim.bo[buffer].modifiable = false
  if vim.fn.bufwinid(buffer) == -1 then
    local window = vim.api.nvim_open_win(buffer, false, { split = "right" })
    vim.wo[window][0].wrap = false
  end
  vim.bo[buffer].filetype = VIEWS[name].filetype
end

---@param name "report"|"optimized"|"passes"
---@param source integer
---@param kernel? table The request's parameters. The default is from the cursor.
function M.show(name, source, kernel)
  local view = VIEWS[name]
  local client = vim.lsp.get_clients({ name = "warpsight", bufnr = source })[1]
  if not client then
    return vim.notify(NO_KERNEL, vim.log.levels.ERROR)
  end
  if not kernel then
    kernel = vim.lsp.util.make_position_params(0, client.offset_encoding)
    kernel.position = not view.whole_file and kernel.position or nil
  end
  client:request(view.method, kernel, function(failure, answer)
    if failure then
      vim.notify("Warpsight: " .. failure.message, vim.log.levels.ERROR)
    elseif not answer then
      vim.notify(NO_KERNEL, vim.log.levels.ERROR)
    elseif vim.api.nvim_buf_is_valid(source) then
      open(name, source, answer[view.field])
    end
  end, source)
end

return M
