vim.filetype.add({ extension = { kir = "kir", ptx = "ptx" } })
