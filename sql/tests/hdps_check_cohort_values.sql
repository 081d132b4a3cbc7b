-- Everyone in the compared arms has an index date where one is needed, and outcomes that make sense.
{{ config(meta={'after': 'hdps_cohort'}) }}
{% set rules = [] %}
{% if hdps_dimensions().values() | selectattr('date') | list %}
    {% do rules.append((hdps_cohort_settings().index_date, 'supplied.index_date', '%s is not null', 'a date')) %}
{% endif %}
{% for roles, rule, expected in [
    (['event', 'competing'], '%s in (0, 1)', '0 or 1'),
    (['time'], '%s between 0 and 1e300', 'a number of days that is 0 or more'),
    (['value'], 'abs(%s) < 1e300', 'a number'),
] %}
    {% for column in hdps_outcome_columns(roles) %}
        {% do rules.append((column, hdps_outcome_column(column), rule, expected)) %}
    {% endfor %}
{% endfor %}
{% for outcome in hdps_outcome_settings().values() if outcome.competing is not none %}
    {% do rules.append((
        outcome.competing, hdps_outcome_column(outcome.competing), '%s * ' ~ hdps_outcome_column(outcome.event) ~ ' = 0',
        '0 where ' ~ outcome.event ~ ' is 1'
    )) %}
{% endfor %}

{% for column, value, rule, expected in rules %}
    {{ 'union all' if not loop.first }}
    select
        'cohort' as study_key,
        {{ hdps_words(
            'the column ' ~ column ~ ' must hold ' ~ expected ~ ', but is ', "coalesce(" ~ hdps_cast('given_value', 'text') ~ ", 'missing')",
            ' for id ', 'patient_id', ' (rows like it: ', 'mistakes', '). Correct or remove those rows.'
        ) }} as problem
    from (
        select
            supplied.patient_id,
            {{ value }} as given_value,
            count(*) over () as mistakes,
            row_number() over (order by cohort.entry_key) as place
        from {{ ref('hdps_stg_cohort') }} as supplied
        inner join {{ ref('hdps_cohort') }} as cohort on supplied.patient_id = cohort.patient_id
        where not coalesce({{ rule | format(value) }}, false)
    ) as wrong
    where place = 1
{% endfor %}
