-- The stays in hospital: visits of one of the four concepts that OHDSI's FeatureExtraction takes for inpatient,
-- or of a descendant. A stay without an end lasts its first day. Stays may overlap, so each also has the last
-- day that an earlier stay covers, by which a record's date is joined to one stay at most.
{% set is_read = true if var('omop', none) and hdps_omop_reads_visits() else false %}
{% set inpatient = '9201, 262, 8920, 38004311' %}
{{ hdps_config(enabled=is_read) }}
{% if is_read %}
    with stays as (
        select
            person_id,
            visit_occurrence_id,
            min(visit_start_date) as start_date,
            max(coalesce(visit_end_date, visit_start_date)) as end_date
        from {{ hdps_cdm('visit_occurrence') }} as visits
        where
            visit_occurrence_id is not null
            and person_id is not null
            and (
                visit_concept_id in ({{ inpatient }})
                or visit_concept_id in (
                    select ancestry.descendant_concept_id
                    from {{ hdps_cdm('concept_ancestor') }} as ancestry
                    where ancestry.ancestor_concept_id in ({{ inpatient }})
                )
            )
        group by person_id, visit_occurrence_id
    )

    select
        person_id,
        visit_occurrence_id,
        start_date,
        end_date,
        max(case when start_date is not null then end_date end) over (
            partition by person_id order by start_date, visit_occurrence_id
            rows between unbounded preceding and 1 preceding
        ) as earlier_end_date
    from stays
{% endif %}
