-- The table measurement, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('measurements')) }}
{{ hdps_omop_events('measurements') }}
