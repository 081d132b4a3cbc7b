hospital:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: hospital.duckdb
      schema: analytics
      settings: {autoinstall_known_extensions: false}
