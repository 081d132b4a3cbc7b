-- The table condition_occurrence, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('conditions')) }}
{{ hdps_omop_events('conditions') }}
