-- A user's own view of records has no code that would silently count as nothing: one whose `code_system` is null, or
-- one that hdps_stg_records lacks, since codes are cleaned from there.
{% set views = [] %}
{% for view in ['hdps_stg_records', 'hdps_standing_records', 'hdps_windowed_records'] if hdps_may_be_replaced(view) %}
    {% do views.append(view) if (hdps_dimensions() if view == 'hdps_windowed_records' else hdps_read_dimensions()) %}
{% endfor %}
{{ config(enabled=views | length > 0, meta={'after': 'hdps_code_map'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for view in views %}
    {# Under dbt this check is enabled whether or not a view is replaced. It reads only those that are. #}
    {% set is_replaced = hdps_boolean(hdps_is_replaced(view)) %}
    union all
    select
        'models.{{ view }}' as study_key,
        {{ hdps_message(
            '`code_system` is null in the dimension ', 'min(dimension)', '. Make it empty text where there is no system.'
        ) }} as problem
    from {{ ref(view) }}
    where code_system is null and {{ is_replaced }}
    having count(*) > 0
{% endfor %}
{% for view in views if view != 'hdps_stg_records' %}
    {% set is_replaced = hdps_boolean(hdps_is_replaced(view)) %}
    union all
    select
        'models.{{ view }}' as study_key,
        {{ hdps_message(
            'it gives the dimension ', 'passed.dimension', ' the code ', 'min(passed.raw_code)',
            ', which is not among its records in hdps_stg_records, and so would not count. Change codes in hdps_stg_records.'
        ) }} as problem
    from (
        select distinct
            dimension,
            code_system,
            raw_code
        from {{ ref(view) }}
        where raw_code is not null and code_system is not null and {{ is_replaced }}
    ) as passed
    left join (
        select distinct
            dimension,
            code_system,
            raw_code
        from {{ ref('hdps_stg_records') }}
        where {{ is_replaced }}
    ) as staged
        on passed.dimension = staged.dimension and passed.code_system = staged.code_system and passed.raw_code = staged.raw_code
    where staged.raw_code is null
    group by passed.dimension
{% endfor %}
