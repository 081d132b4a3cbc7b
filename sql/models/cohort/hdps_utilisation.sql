-- Counts of care inside each one's window: records, days with a record, or distinct full codes.
{% set lists = hdps_code_lists(['utilisation']) %}
{% set dimensions = hdps_dimensions(with_list_sources=true) %}
{{ hdps_config(enabled=lists | length > 0) }}

{% for list in lists %}
    {% set is_listed = list.parts | selectattr('has_codes') | list %}
    {{ 'union all' if not loop.first }}
    select
        {{ list.key }} as list_key,
        entries.entry_key,
        {{ hdps_choice('count', list['count'], {
            'records': hdps_sum('used.copies'), 'days': 'count(distinct used.event_date)', 'codes': 'count(distinct used.code)',
        }) }} as amount
    from (
        {% if is_listed %}
            select
                patient_id,
                is_dated,
                last_day,
                event_date,
                copies,
                code
            from ({{ hdps_listed_records([list], ['copies']) }}) as listed
        {% endif %}
        {% for part in list.parts if not part.has_codes %}
            {% set dimension = hdps_choice(list.study_key ~ '.in', part.source, dimensions) %}
            {% set skips = list.skips_index_drug and dimension.date and hdps_drug_scans(dimension) %}
            {% set is_spelt = list['count'] == 'codes' and not dimension.domain %}
            {% set code = 'codes.system_prefix || codes.comparable_code' if is_spelt
                else hdps_cast('records.' ~ hdps_concept_column(part.match) if dimension.domain else 'null', 'text') %}
            {{ 'union all' if is_listed or not loop.first }}
            select
                records.patient_id,
                {{ hdps_boolean(dimension.date) }} as is_dated,
                {{ 'case when drugs.scan is null then 0 else -1 end' if skips else list.last_day }} as last_day,
                records.event_date,
                records.copies,
                {{ code }} as code
            from {{ ref('hdps_standing_records') }} as records
            {% if skips %}
                {{ hdps_join_drug_codes(dimension, part.match) }}
            {% endif %}
            {% if is_spelt %}
                left join {{ ref('hdps_full_codes') }} as codes
                    on
                        codes.dimension = {{ hdps_literal(part.source) }}
                        and {{ hdps_same_raw_code(dimension, 'records', 'codes') }}
            {% endif %}
            where records.dimension = {{ hdps_literal(part.source) }}
        {% endfor %}
    ) as used
    inner join {{ ref('hdps_cohort') }} as entries on used.patient_id = entries.patient_id
    where not used.is_dated or {{ hdps_day('used.event_date') }} between {{ list.first_day }} and used.last_day
    group by entries.entry_key
{% endfor %}
