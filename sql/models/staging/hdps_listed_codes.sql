-- Every code that a list, an exclusion, a mapping table or a label file names, spelt as the records of each coding
-- system that it may belong to. A final `*` makes it a prefix, as does the dash of ICD-10's `I21.-`.
{% set dimensions = hdps_cleaned_dimensions() %}
{{ hdps_config(enabled=hdps_is_used('hdps_listed_codes')) }}

with typed as (
    {{ hdps_no_rows(
        dimension='text', list_key='integer', part_number='integer', list_role='text', is_checked='boolean',
        written_prefix='text', written='text', is_prefix='boolean', is_shortened='boolean'
    ) }}
    {% for list in hdps_lists_of_codes() %}
        {% for (prefix, is_prefix), codes in hdps_code_literals(dimensions[list.dimension], list).items() %}
            union all
            select
                {{ hdps_literal(list.dimension) }} as dimension,
                {{ list.key }} as list_key,
                {{ list.number }} as part_number,
                '{{ list.role }}' as list_role,
                {{ hdps_boolean(list.is_own) }} as is_checked,
                {{ prefix }} as written_prefix,
                {{ hdps_cast('written', 'text') }} as written,
                {{ hdps_boolean(is_prefix) }} as is_prefix,
                false as is_shortened
            from {{ hdps_numbers(codes | unique(true) | list, 'written') }}
        {% endfor %}
    {% endfor %}
    {% for name, role in hdps_code_tables() %}
        {% set dimension, table = dimensions[name], dimensions[name][role] %}
        {% set code = hdps_trim(hdps_column(table.get('code', 'code'), 'text')) %}
        {% set is_checked = dimension.candidates and hdps_is_own_table(table) and not (role == 'labels' and dimension.map) %}
        union all
        select distinct
            {{ hdps_literal(name) }} as dimension,
            0 as list_key,
            0 as part_number,
            '{{ role }}' as list_role,
            {{ hdps_boolean(is_checked) }} as is_checked,
            {{ hdps_table_prefix(dimension, table) }} as written_prefix,
            {{ code }} as written,
            false as is_prefix,
            {{ hdps_boolean(hdps_has_partial_codes(dimension)) }} as is_shortened
        from {{ hdps_rows_of(table, code ~ " != ''") }}
    {% endfor %}
),

systems as (
    select
        styles.*,
        {{ hdps_system_name('styles.system_prefix') }} as system_name
    from {{ ref('hdps_code_styles') }} as styles
)

{% set rows %}
    select distinct
        typed.dimension,
        typed.list_key,
        typed.part_number,
        typed.list_role,
        typed.is_checked,
        typed.written_prefix,
        typed.written,
        typed.is_prefix as is_starred,
        typed.is_prefix or typed.is_shortened as is_prefix,
        systems.system_prefix,
        systems.coding,
        systems.case_rule,
        systems.category_digits
    from (
        select
            typed.*,
            {{ hdps_system_name('typed.written_prefix') }} as system_name
        from typed
    ) as typed
    inner join systems on typed.dimension = systems.dimension
    where typed.system_name = systems.system_name or (typed.written_prefix = '' and typed.list_role != 'map')
{% endset %}

select
    dimension,
    list_key,
    part_number,
    list_role,
    is_checked,
    written_prefix,
    written,
    is_starred as is_prefix,
    system_prefix,
    comparable_code
from ({{ hdps_with_spellings(rows) }}) as spellings
