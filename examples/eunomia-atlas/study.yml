# The study of ../eunomia.yml, from cohort definitions in ATLAS's format.
# Put Eunomia's tables, as CSV or Parquet, in a folder cdm/ beside this file. See docs/atlas.md.
omop: {from: cdm/, cohorts: cohorts/}
cohort:
  comparator: diclofenac
  washout_days: 0   # the definitions ask for 180 days of observation
  arms:
    celecoxib: {in: cohort, codes: [celecoxib]}
    diclofenac: {in: cohort, codes: [diclofenac]}
outcomes:
  gi_bleed: {in: cohort, codes: [gi_bleed]}
