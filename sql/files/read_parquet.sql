read_parquet(
    [{{ files | map('literal') | join(', ') }}],
    union_by_name = {{ files | length > 1 }},
    binary_as_string = true,
{% if partitioned %}
    hive_types_autocast = false
{% else %}
    hive_partitioning = false
{% endif %}
)
