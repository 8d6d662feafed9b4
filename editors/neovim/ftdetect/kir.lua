vim.filetype.add({ extension = { kir = "kir" } })
