# Celecoxib against diclofenac and gastrointestinal bleeding, in OHDSI's synthetic Eunomia database.
# Put the CDM's tables, as CSV or Parquet, in a folder cdm/ beside this file. See docs/omop.md.
omop: cdm/
cohort:
  comparator: diclofenac
  washout_days: 180
  arms:
    celecoxib: {in: drugs, codes: [1118084]}
    diclofenac: {in: drugs, codes: [1124300]}
outcomes:
  gi_bleed: {in: conditions, codes: [192671]}
