create schema if not exists {{ hdps_relation(var('schema')) }}
