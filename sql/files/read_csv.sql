read_csv([{{ files | map('literal') | join(', ') }}], header = true, all_varchar = true, skip = 0)
