-- No two codes inside the windows differ in letter case alone, unless the dimension says what that means.
{% set undecided = hdps_undecided_on_case() %}
{{ config(enabled=undecided | length > 0, meta={'after': 'hdps_code_map', 'only_if': 'hdps_letter_case_clashes'}) }}

with seen as (
    {% for name, dimension in undecided.items() %}
        {{ 'union all' if not loop.first }}
        select distinct
            clashes.dimension,
            clashes.spelling
        from {{ ref('hdps_windowed_records') }} as records
        inner join {{ ref('hdps_letter_case_clashes') }} as clashes on {{ hdps_has_code(dimension, 'clashes') }}
        where records.dimension = {{ hdps_literal(name) }} and clashes.dimension = {{ hdps_literal(name) }}
    {% endfor %}
),

folded as (
    select
        dimension,
        spelling,
        upper(spelling) as capitals
    from seen
),

pairs as (
    select
        dimension,
        min({{ hdps_bytewise('spelling') }}) as one_code,
        max({{ hdps_bytewise('spelling') }}) as other_code,
        row_number() over (partition by dimension order by max(length(spelling)) desc, capitals asc) as place
    from folded
    group by dimension, capitals
    having count(*) > 1
)

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message(
        'the codes ', 'one_code', ' and ', 'other_code', ' differ only in letter case. Set `case_sensitive: false` '
        ~ 'if they are one code, as in ICD and ATC, or `case_sensitive: true` if they are two, as in Read codes.'
    ) }} as problem
from pairs
where place = 1
