{# A column's own collation could make two codes one. #}
(
    select
{% for name, own in names.items() %}
        {{ own | identifier }}{{ ' collate "C"' if name in collated }} as {{ name | identifier }},
{% endfor %}
    from {{ relation }}
)
