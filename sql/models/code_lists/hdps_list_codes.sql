-- Each code as it was written in the plain dimensions that code lists read, and as it is once cleaned.
{{ hdps_no_rows(scan='text', code_system='text', raw_code='text', full_code='text', whole_code='text') }}
{% for name, scan in hdps_scans(hdps_code_lists()).items() if not scan.dimension.get('domain') %}
    union all
    select
        {{ hdps_literal(name) }} as scan,
        written.code_system,
        written.raw_code,
        {{ hdps_clean_code(scan.dimension, 'written.raw_code') }} as full_code,
        {{ hdps_whole_code(scan.dimension, 'written') }} as whole_code
    from (
        {% if scan.dimension.get('candidates', true) and scan.dimension.code_type == 'text' %}
            select
                code_system,
                raw_code
            from {{ ref('hdps_raw_codes') }}
            where dimension = {{ hdps_literal(scan.parts[0].source) }}
        {% else %}
            select
                {{ 'records.code_system' if scan.dimension.system else "''" }} as code_system,
                records.raw_code
            from ({{ hdps_source_records(scan.dimension) }}) as records
            group by {{ 'records.code_system,' if scan.dimension.system }} records.raw_code
        {% endif %}
    ) as written
    where written.raw_code is not null
{% endfor %}
