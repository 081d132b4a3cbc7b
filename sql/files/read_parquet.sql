read_parquet([{{ files | map('literal') | join(', ') }}])
