-- Follow-up does not run well past the end of the records, where no outcome could be seen. If the user has said with
-- `study_end` when the data end, this only warns.
{% set sources, study_end = hdps_outcome_sources(), hdps_cohort_settings().study_end %}
{{ config(enabled=sources | length > 0, severity='warn' if study_end else 'error', meta={'after': 'hdps_outcomes'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for source in sources %}
    union all
    select
        {{ hdps_literal('outcomes.' ~ source.outcomes[0]) }} as study_key,
        {{ hdps_message(
            ('the records of ' ~ source.tables | join(' and ') if source.tables else 'the deaths') ~ ' end about ', 'last_date',
            ', but ', hdps_cast('round(100 * share_after)', 'integer'),
            '% of follow-up comes later, when no outcome can be seen. '
            ~ ('Check `cohort.study_end`, which is ' ~ study_end ~ '.' if study_end
            else 'Give the last day that the data cover as `cohort.study_end`.')
            ~ ' If they cover only so many days after each entry, give those as `cohort.follow_up.days`.'
        ) }} as problem
    from {{ ref('hdps_record_ends') }}
    where source_key = {{ loop.index }}
{% endfor %}
