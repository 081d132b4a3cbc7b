-- The table observation, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('observations')) }}
{{ hdps_omop_events('observations') }}
