-- The table drug_exposure, with its concept and its first day under the names that all domains share.
{{ config(materialized='view', enabled=hdps_omop_reads('drugs')) }}
{{ hdps_omop_events('drugs') }}
