-- Everyone in the compared arms has an index date where one is needed, and outcomes that make sense.
{% set cohort, names = hdps_cohort_settings(), hdps_outcome_names() %}
{% set rules = [] %}
{% if hdps_design().is_dated %}
    {% do rules.append((cohort.index_date, 'supplied.index_date', '%s is not null', 'a date')) %}
{% endif %}
{% if cohort.end_date and cohort.study_end %}
    {% do rules.append((
        cohort.end_date, 'supplied.end_date', 'coalesce(%s >= supplied.index_date, true)', 'a date from the index date on'
    )) %}
{% elif cohort.end_date %}
    {% do rules.append((
        cohort.end_date, 'supplied.end_date', '%s between supplied.index_date and ' ~ hdps_last_real_date(),
        'a real date from the index date on (it may be open if there is a `study_end`)'
    )) %}
{% endif %}
{% for roles, rule, expected in [
    (['event', 'competing'], '%s in (0, 1)', '0 or 1'),
    (['time'], '%s between 0 and 1e300', 'a number of days that is 0 or more'),
    (['end_date'], '%s >= 0', 'a date that is 0 or more days after the index date'),
    (['value'], 'abs(%s) < 1e300', 'a number'),
] %}
    {% for column in hdps_outcome_columns(roles) %}{% do rules.append((column, names[column], rule, expected)) %}{% endfor %}
{% endfor %}
{% for outcome in hdps_outcome_settings().values() if outcome.competing is not none %}
    {% do rules.append((
        outcome.competing, names[outcome.competing], '%s * ' ~ names[outcome.event] ~ ' = 0', '0 where ' ~ outcome.event ~ ' is 1'
    )) %}
{% endfor %}
{{ config(enabled=not cohort.arms and rules | length > 0, meta={'after': 'hdps_arms'}) }}

-- One scan finds the rows that break any rule, and there are usually none.
with doubtful as (  -- noqa: ST03
    select supplied.*
    from {{ ref('hdps_stg_cohort') }} as supplied
    inner join {{ ref('hdps_treatments') }} as treatments on supplied.treatment = treatments.treatment
    inner join {{ ref('hdps_arms') }} as arms on treatments.arm = arms.arm
    where
        1 = 0
        {% for _, value, rule, _ in rules %}
            or not coalesce({{ rule | format(value) }}, false)
        {% endfor %}
)

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for column, value, rule, expected in rules %}
    union all
    select
        'cohort' as study_key,
        {{ hdps_message(
            'the column ' ~ column ~ ' must hold ' ~ expected ~ ', but is ', "coalesce(" ~ hdps_cast('given_value', 'text') ~ ", 'missing')",
            ' for id ', 'patient_id', ' (rows like it: ', 'mistakes', '). Correct or remove those rows.'
        ) }} as problem
    from (
        select
            supplied.patient_id,
            {{ value }} as given_value,
            count(*) over () as mistakes,
            row_number() over (order by supplied.patient_id) as place
        from doubtful as supplied
        where not coalesce({{ rule | format(value) }}, false)
    ) as wrong
    where place = 1
{% endfor %}
