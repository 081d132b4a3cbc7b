copy ({{ query }}) to {{ path | literal }} (format parquet, compression uncompressed, use_tmp_file false)
