-- The table cohort, with its cohort and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('cohort')) }}
{{ hdps_omop_events('cohort') }}
