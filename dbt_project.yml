name: hdps_duck
config-version: 2
profile: hdps_duck
require-dbt-version: [">=1.10.8", "<2.0.0"]

model-paths: [sql/models]
macro-paths: [sql/macros]
test-paths: [sql/tests]
seed-paths: [fixtures]

flags:
  send_anonymous_usage_stats: false

models:
  hdps_duck:
    +materialized: table
    # `dbt-vars --sensitivity` sets this var, so that a changed design is built beside the study's own. dbt passes
    # --vars to the root project's file alone, so a project that installs this package repeats the line.
    +schema: "{{ var('hdps_design', none) }}"
    +pre-hook: "{{ hdps_duck.hdps_before_model() }}"
    +post-hook: "{{ hdps_duck.hdps_after_table(this) if model.config.materialized == 'table' else '' }}"

on-run-start: "{{ hdps_duck.hdps_drop_seal() }}"
on-run-end: "{{ hdps_duck.hdps_write_seal(results) }}"

seeds:
  hdps_duck:
    +enabled: "{{ target.profile_name == 'hdps_duck' }}"
    dx: &coded {+column_types: {code: varchar}}
    rx: *coded
    lab: *coded
    dx_labels: *coded

# The study that `dbt build` runs from this folder, on fixtures/. A project that installs this package sets
# its own vars, which have the shape of a study file and replace these. Until it does, the package is idle.
vars:
  cohort:
    from: {ref: cohort, is_fixture: true}
    comparator: A
    covariates: [age, female]
  outcomes:
    outcome: {event: outcome, time: followup_days}
  fixture_dimensions:
    dx: {from: {ref: dx}, date: event_date, lookback_days: all, truncate: 3, labels: {from: {ref: dx_labels}}}
    rx: {from: {ref: rx}, date: event_date, lookback_days: 90}
    lab: {from: {ref: lab}, date: event_date}
