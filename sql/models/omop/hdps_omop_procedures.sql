-- The table procedure_occurrence, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('procedures')) }}
{{ hdps_omop_events('procedures') }}
