-- Each code as it was written. Cleaning these, not the records, keeps text functions off the event rows.
{{ hdps_no_rows(dimension='text', code_system='text', raw_code='text') }}
{% for name, dimension in hdps_dimensions().items() %}
    union all
    select
        {{ hdps_literal(name) }} as dimension,
        {{ 'records.code_system' if dimension.system else "''" }} as code_system,
        records.raw_code
    from ({{ hdps_records(dimension) }}) as records
    group by {{ 'records.code_system,' if dimension.system }} records.raw_code
{% endfor %}
