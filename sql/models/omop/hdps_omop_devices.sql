-- The table device_exposure, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('devices')) }}
{{ hdps_omop_events('devices') }}
