autocmd BufNewFile,BufRead *.hac set filetype=hac
