# For `dbt build` from this folder, on fixtures/.
hdps_duck:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('HDPS_DUCK_DBT_DATABASE', 'fixtures.duckdb') }}"
      settings:
        autoinstall_known_extensions: false
