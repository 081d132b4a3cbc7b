-- How many patients have each term of each list, and how many have any, with all arms together. A record counts
-- whatever its value, and without a second one. Arms and entry rules are counted among all possible entries, since the
-- cohort has nobody whom a rule excludes. Only the report reads this model, so a run without one does not build it.
{% set lists = hdps_code_lists() %}
{% set screening = hdps_code_lists(['arms', 'include', 'exclude']) %}
{{ hdps_config(enabled=hdps_scans(lists) | length > 0) }}

with entries as (
    select patient_id, index_date, 0 as is_screening from {{ ref('hdps_cohort') }}  -- noqa: LT09
    {% if screening %}
        union all
        select patient_id, index_date, 1 as is_screening from {{ ref('hdps_entries') }}  -- noqa: LT09
    {% endif %}
),

found as (
    select distinct
        listed.list_key,
        listed.dimension,
        listed.code,
        listed.patient_id
    from ({{ hdps_listed_records(lists, ['dimension']) }}) as listed
    inner join entries on listed.patient_id = entries.patient_id
    where
        entries.is_screening = case when listed.list_key in ({{ hdps_list_keys(screening) }}) then 1 else 0 end
        and (not listed.is_dated or {{ hdps_is_counted_day(lists, 'listed') }})
),

counted as (
    select
        terms.list_key,
        terms.dimension,
        terms.kind,
        terms.term,
        min(terms.system_prefix) as system_prefix,
        min(terms.label_code) as label_code,
        min(terms.concept_id) as concept_id,
        count(distinct found.patient_id) as patients
    from {{ ref('hdps_list_terms') }} as terms
    left join found on terms.list_key = found.list_key and terms.dimension = found.dimension and terms.code = found.code
    group by terms.list_key, terms.dimension, terms.kind, terms.term
),

totals as (
    select
        list_key,
        count(distinct patient_id) as patients
    from found
    group by list_key
),

-- What a concept takes in beside itself.
reaches as (
    {% if hdps_is_used('hdps_list_items') %}
        select
            list_key,
            {{ hdps_cast('concept_id', 'text') }} as term,
            case when is_excluded then 'excepted' else 'listed' end as kind,
            case
                when {{ hdps_count_if('takes_descendants') }} = 0 and {{ hdps_count_if('takes_mapped') }} = 0 then 'nothing'
                when {{ hdps_count_if('takes_descendants') }} = 0 then 'mapped concepts'
                when {{ hdps_count_if('takes_mapped') }} = 0 then 'descendants'
                else 'descendants and mapped concepts'
            end as reach
        from {{ ref('hdps_list_items') }}
        group by list_key, concept_id, is_excluded
    {% else %}
        select distinct * from ({{ hdps_no_rows(list_key='integer', term='text', kind='text', reach='text') }}) as unused
    {% endif %}
),

lists as (
    {{ hdps_list_names(lists) }}
)

select
    lists.*,
    named.dimension,
    named.kind,
    named.term,
    named.label,
    named.category,
    reaches.reach,
    named.patients
from ({{ hdps_with_term_names('counted') }}) as named
inner join lists on named.list_key = lists.list_key
left join reaches on named.list_key = reaches.list_key and named.term = reaches.term and named.kind = reaches.kind
where named.kind != 'recorded' or named.patients > 0
union all
select
    lists.*,
    {{ hdps_cast('null', 'text') }} as dimension,
    'total' as kind,
    {{ hdps_cast('null', 'text') }} as term,
    {{ hdps_cast('null', 'text') }} as label,
    {{ hdps_cast('null', 'text') }} as category,
    {{ hdps_cast('null', 'text') }} as reach,
    coalesce(totals.patients, 0) as patients
from lists
left join totals on lists.list_key = totals.list_key
