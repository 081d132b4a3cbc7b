{# Judging how well a table joins the cohort. #}

{% macro hdps_id_joins(tables, entries) -%}
    {#- For each table and each arm of `entries`: its patients, those with a row, those with a row that counts, and
        those with a row only under another spelling of their id. A table has a `key`, and a query `rows` that gives
        `patient_id` and `is_counted`. If it also has a query `gate`, it is read only if that query has a row. -#}
    {%- set is_text = var('id_type', 'text') == 'text' -%}
    with ids as (
        {%- for table in tables %}
            {{ 'union all' if not loop.first }}
            select
                {{ hdps_literal(table.key) }} as study_key,
                patient_id,
                count(*) as records,
                max(is_counted) as is_counted
            from ({{ table.rows }}) as table_rows
            {{ 'cross join (' ~ table.gate ~ ') as gate' if table.get('gate') }}
            group by patient_id
        {%- endfor %}
    ),

    sizes as (
        select
            study_key,
            count(patient_id) as table_ids,
            {{ hdps_sum('records') }} as table_records,
            {{ hdps_sum('case when patient_id is null then records else 0 end') }} as without_id
        from ids
        group by study_key
    ),

    entries as (
        select distinct
            patient_id,
            arm
        from {{ entries }}
        where arm is not null
    ),

    arms as (
        select
            arm,
            count(*) as patients
        from entries
        group by arm
    ),

    matches as (
        select
            ids.study_key,
            entries.arm,
            count(*) as matched,
            {{ hdps_count_if('ids.is_counted = 1') }} as counted
        from entries
        inner join ids on entries.patient_id = ids.patient_id
        group by ids.study_key, entries.arm
    )

    select
        sizes.study_key,
        arms.arm,
        arms.patients,
        coalesce(matches.matched, 0) as matched,
        coalesce(matches.counted, 0) as counted,
        {{ 'coalesce(respellings.respelt, 0)' if is_text else 0 }} as respelt,
        {{ 'respellings.respelt_id' if is_text else hdps_cast('null', 'text') }} as respelt_id,
        sizes.table_ids,
        sizes.table_records,
        sizes.without_id
    from sizes
    cross join arms
    left join matches on sizes.study_key = matches.study_key and arms.arm = matches.arm
    {%- if is_text %}
    left join (
        select
            others.study_key,
            entries.arm,
            count(*) as respelt,
            min(others.patient_id) as respelt_id
        from entries
        inner join (
            select
                ids.study_key,
                {{ hdps_loose_id('ids.patient_id') }} as loose_id,
                min({{ hdps_bytewise('ids.patient_id') }}) as patient_id
            from ids
            left join entries on ids.patient_id = entries.patient_id
            where entries.patient_id is null
            group by ids.study_key, {{ hdps_loose_id('ids.patient_id') }}
        ) as others on {{ hdps_loose_id('entries.patient_id') }} = others.loose_id
        left join ids on others.study_key = ids.study_key and entries.patient_id = ids.patient_id
        where ids.patient_id is null
        group by others.study_key, entries.arm
    ) as respellings on sizes.study_key = respellings.study_key and arms.arm = respellings.arm
    {%- endif %}
{%- endmacro %}


{% macro hdps_loose_id(id) %}
    {{ return('upper(' ~ hdps_without(id, ' -_/') ~ ')') }}
{% endmacro %}


{% macro hdps_misread_ids(joins) -%}
    {#- For each table in a query over hdps_id_joins, a `problem` if it misses many patients because its ids are
        spelt otherwise or are missing. The problem is null if it does not. -#}
    select
        study_key,
        case
            when sum(respelt) >= 5 and 20 * sum(respelt) > sum(matched) then {{ hdps_message(
                '', hdps_sum('respelt'), ' patients are in it only under another spelling of their id, such as ', 'min(respelt_id)',
                '. Spell the ids alike in every table, in letter case and punctuation'
            ) }}
            when max(without_id) >= 10 and 5 * max(without_id) > max(table_records) and 10 * sum(matched) < 9 * sum(patients)
                then {{ hdps_message(
                    '', 'max(without_id)', ' of its ', 'max(table_records)', " rows have no id, or one of another kind than the cohort's. "
                    ~ 'Check `id`, and that every table spells ids alike'
                ) }}
        end as problem
    from ({{ joins }}) as joins
    group by study_key
{%- endmacro %}


{% macro hdps_uneven_arms(shares, what) -%}
    {#- The study keys for which one arm has next to none of what another has. `shares` has `study_key`, `arm`,
        `patients` and `counted`. The share must be under two thirds of the other's, the odds under a twentieth, and
        the difference over 4.5 standard errors, which neither chance nor confounding is likely to give. -#}
    {%- set low, high = hdps_cast('low.counted', 'double') ~ ' / low.patients', hdps_cast('high.counted', 'double') ~ ' / high.patients' -%}
    {%- set pooled = hdps_cast('low.counted + high.counted', 'double') ~ ' / (low.patients + high.patients)' -%}
    select
        low.study_key,
        min({{ hdps_message(
            'only ', hdps_percent(low), '% of the patients of the arm ', 'low.arm', ' have ' ~ what ~ ', against ', hdps_percent(high),
            '% of the arm ', 'high.arm', ''
        ) }}) as problem
    from ({{ shares }}) as low
    inner join ({{ shares }}) as high on low.study_key = high.study_key
    where
        3 * {{ low }} < 2 * {{ high }}
        and 20 * {{ low }} * (1 - {{ high }}) < {{ high }} * (1 - {{ low }})
        and power({{ high }} - {{ low }}, 2) > 20.25 * {{ pooled }} * (1 - {{ pooled }}) * (1e0 / low.patients + 1e0 / high.patients)
    group by low.study_key
{%- endmacro %}


{% macro hdps_percent(share) %}
    {{ return(hdps_cast('floor(100 * ' ~ share ~ ' + 0.5)', 'integer')) }}
{% endmacro %}


{% macro hdps_joined_people() %}
    {#- The tables of patients, enrolment and deaths whose join is checked. Those of a CDM share one setting. #}
    {% set tables = [] %}
    {% for key in ('patients', 'enrolment', 'deaths') if var(key, none) or var('omop', none) %}
        {% set settings = hdps_omop_settings() if var('omop', none) else var(key) %}
        {% set block = dict(hdps_people_table(key), min_matched=settings.get('min_matched', 0.8)) %}
        {% set counts = hdps_column(block.date, 'date') ~ ' is not null' if key == 'deaths' else '1 = 1' %}
        {% set rows %}
            select {{ hdps_id(block) }} as patient_id, case when {{ counts }} then 1 else 0 end as is_counted
            from {{ hdps_rows_of(block) }}
        {% endset %}
        {% do tables.append({'key': key, 'block': block, 'rows': rows}) if block.min_matched %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{% macro hdps_joined_dimensions() %}
    {#- The dimensions outside a CDM whose join with the cohort is checked: those that yield candidates or that a
        list reads. One from which the arms are found is left out, since the cohort comes from it. #}
    {% set read, drugs, dimensions = [], [], {} %}
    {% for list in hdps_code_lists() if list.role != 'study_drugs' %}
        {% do (drugs if list.role == 'arms' else read).extend(list.parts | map(attribute='source')) %}
    {% endfor %}
    {% for name, dimension in hdps_dimensions(with_list_sources=true).items() if dimension.min_matched and not dimension.domain %}
        {% do dimensions.update({name: dimension}) if name not in drugs and (dimension.candidates or name in read) %}
    {% endfor %}
    {{ return(dimensions) }}
{% endmacro %}
