-- Every dimension joins the cohort: no arm lacks the records that another has, and few patients are missed through
-- their ids. A sparse table passes, and so does the table of a whole database. But if a table has about as many ids
-- as the cohort, with several records for each, and yet lacks many of the cohort's, then it spells those otherwise.
{% set joined, coded, listed = hdps_joined_dimensions(), [], [] %}
{% for name, dimension in hdps_dimensions().items() if dimension.every_arm %}
    {% do coded.append(name) if dimension.min_matched or dimension.domain %}
{% endfor %}
{% for name, dimension in joined.items() if dimension.every_arm and not dimension.candidates %}
    {% do listed.append('dimensions.' ~ name) %}
{% endfor %}
{{ config(enabled=true if joined or coded else false, meta={'after': 'hdps_histogram'}) }}
{% set advice = '. Check that no part of the table is missing, and that its ids, dates and codes are written alike for '
    ~ 'every arm. If that is as it should be, set `every_arm: false`.' %}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% set shares %}
    select
        'dimensions.' || dimension as study_key,
        arm,
        patients,
        counted
    from {{ ref('hdps_coverage') if coded }}
    where dimension in ({{ hdps_literals(coded) }})
{% endset %}
{% for rows, what in [
    (shares if coded else none, 'a code inside the window'),
    ('select * from ' ~ ref('hdps_dimension_joins') ~ ' where study_key in (' ~ hdps_literals(listed) ~ ')'
        if listed else none, 'a record'),
] if rows %}
    union all
    select
        study_key,
        problem || {{ hdps_literal(advice) }} as problem
    from ({{ hdps_uneven_arms(rows, what) }}) as lopsided
{% endfor %}
{% if joined %}
    union all
    select
        study_key,
        min(problem) || '. If that is as it should be, set `min_matched: 0`.' as problem
    from (
        {{ hdps_misread_ids('select * from ' ~ ref('hdps_dimension_joins')) }}
        union all
        select
            study_key,
            {{ hdps_message(
                'only ', hdps_sum('matched'), ' of its ', 'max(table_ids)', " ids are among the cohort's ", hdps_sum('patients'),
                '. Check `id`, and that every part of the table spells ids as the cohort does'
            ) }} as problem
        from {{ ref('hdps_dimension_joins') }}
        group by study_key
        having
            sum(matched) > 0
            and 5 * sum(matched) < 4 * sum(patients)
            and max(table_ids) - sum(matched) >= 20
            and 5 * (max(table_ids) - sum(matched)) > max(table_ids)
            and max(table_records) >= 3 * max(table_ids)
            and max(table_ids) <= sum(patients)
            and 100 * max(table_ids) >= case when 4 * sum(matched) >= sum(patients) then 90 else 97 end * sum(patients)
    ) as problems
    where problem is not null
    group by study_key
{% endif %}
