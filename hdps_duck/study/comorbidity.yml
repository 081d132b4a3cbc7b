# The conditions of the two indices. Each code stands for all that start with it.
# Codes: the ICD-10 and enhanced ICD-9-CM lists of Quan and others, Medical Care 2005; 43: 1130-1139.
# Weights: Charlson and others 1987; Quan and others 2011; van Walraven and others 2009.
# A condition with `unless` does not count beside that more severe form of it.
charlson:
  myocardial_infarction:
    icd9: 410 412
    icd10: I21 I22 I25.2
    charlson: 1
    quan: 0
  congestive_heart_failure:
    icd9: 398.91 402.01 402.11 402.91 404.01 404.03 404.11 404.13 404.91 404.93 425.4-425.9 428
    icd10: I09.9 I11.0 I13.0 I13.2 I25.5 I42.0 I42.5-I42.9 I43 I50 P29.0
    charlson: 1
    quan: 2
  peripheral_vascular_disease:
    icd9: 093.0 437.3 440 441 443.1-443.9 447.1 557.1 557.9 V43.4
    icd10: I70 I71 I73.1 I73.8 I73.9 I77.1 I79.0 I79.2 K55.1 K55.8 K55.9 Z95.8 Z95.9
    charlson: 1
    quan: 0
  cerebrovascular_disease:
    icd9: 362.34 430-438
    icd10: G45 G46 H34.0 I60-I69
    charlson: 1
    quan: 0
  dementia:
    icd9: 290 294.1 331.2
    icd10: F00-F03 F05.1 G30 G31.1
    charlson: 1
    quan: 2
  chronic_pulmonary_disease:
    icd9: 416.8 416.9 490-505 506.4 508.1 508.8
    icd10: I27.8 I27.9 J40-J47 J60-J67 J68.4 J70.1 J70.3
    charlson: 1
    quan: 1
  rheumatic_disease:
    icd9: 446.5 710.0-710.4 714.0-714.2 714.8 725
    icd10: M05 M06 M31.5 M32-M34 M35.1 M35.3 M36.0
    charlson: 1
    quan: 1
  peptic_ulcer_disease:
    icd9: 531-534
    icd10: K25-K28
    charlson: 1
    quan: 0
  mild_liver_disease:
    icd9: 070.22 070.23 070.32 070.33 070.44 070.54 070.6 070.9 570 571 573.3 573.4 573.8 573.9 V42.7
    icd10: B18 K70.0-K70.3 K70.9 K71.3-K71.5 K71.7 K73 K74 K76.0 K76.2-K76.4 K76.8 K76.9 Z94.4
    charlson: 1
    quan: 2
    unless: severe_liver_disease
  diabetes:
    icd9: 250.0-250.3 250.8 250.9
    icd10: E10.0 E10.1 E10.6 E10.8 E10.9 E11.0 E11.1 E11.6 E11.8 E11.9 E12.0 E12.1 E12.6 E12.8 E12.9 E13.0
      E13.1 E13.6 E13.8 E13.9 E14.0 E14.1 E14.6 E14.8 E14.9
    charlson: 1
    quan: 0
    unless: complicated_diabetes
  complicated_diabetes:
    icd9: 250.4-250.7
    icd10: E10.2-E10.5 E10.7 E11.2-E11.5 E11.7 E12.2-E12.5 E12.7 E13.2-E13.5 E13.7 E14.2-E14.5 E14.7
    charlson: 2
    quan: 1
  hemiplegia_or_paraplegia:
    icd9: 334.1 342 343 344.0-344.6 344.9
    icd10: G04.1 G11.4 G80.1 G80.2 G81 G82 G83.0-G83.4 G83.9
    charlson: 2
    quan: 2
  renal_disease:
    icd9: 403.01 403.11 403.91 404.02 404.03 404.12 404.13 404.92 404.93 582 583.0-583.7 585 586 588.0 V42.0
      V45.1 V56
    icd10: I12.0 I13.1 N03.2-N03.7 N05.2-N05.7 N18 N19 N25.0 Z49.0-Z49.2 Z94.0 Z99.2
    charlson: 2
    quan: 1
  cancer:
    icd9: 140-172 174-195 200-208 238.6
    icd10: C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C81-C85 C88 C90-C97
    charlson: 2
    quan: 2
    unless: metastatic_cancer
  severe_liver_disease:
    icd9: 456.0-456.2 572.2-572.8
    icd10: I85.0 I85.9 I86.4 I98.2 K70.4 K71.1 K72.1 K72.9 K76.5-K76.7
    charlson: 3
    quan: 4
  metastatic_cancer:
    icd9: 196-199
    icd10: C77-C80
    charlson: 6
    quan: 6
  aids:
    icd9: 042-044
    icd10: B20-B22 B24
    charlson: 6
    quan: 4
elixhauser:
  congestive_heart_failure:
    icd9: 398.91 402.01 402.11 402.91 404.01 404.03 404.11 404.13 404.91 404.93 425.4-425.9 428
    icd10: I09.9 I11.0 I13.0 I13.2 I25.5 I42.0 I42.5-I42.9 I43 I50 P29.0
    van_walraven: 7
  cardiac_arrhythmia:
    icd9: 426.0 426.10 426.12 426.13 426.7 426.9 427.0-427.4 427.6-427.9 785.0 996.01 996.04 V45.0 V53.3
    icd10: I44.1-I44.3 I45.6 I45.9 I47-I49 R00.0 R00.1 R00.8 T82.1 Z45.0 Z95.0
    van_walraven: 5
  valvular_disease:
    icd9: 093.2 394-397 424 746.3-746.6 V42.2 V43.3
    icd10: A52.0 I05-I08 I09.1 I09.8 I34-I39 Q23.0-Q23.3 Z95.2-Z95.4
    van_walraven: -1
  pulmonary_circulation_disorder:
    icd9: 415.0 415.1 416 417.0 417.8 417.9
    icd10: I26 I27 I28.0 I28.8 I28.9
    van_walraven: 4
  peripheral_vascular_disease:
    icd9: 093.0 437.3 440 441 443.1-443.9 447.1 557.1 557.9 V43.4
    icd10: I70 I71 I73.1 I73.8 I73.9 I77.1 I79.0 I79.2 K55.1 K55.8 K55.9 Z95.8 Z95.9
    van_walraven: 2
  hypertension:
    icd9: 401
    icd10: I10
    van_walraven: 0
    unless: complicated_hypertension
  complicated_hypertension:
    icd9: 402-405
    icd10: I11-I13 I15
    van_walraven: 0
  paralysis:
    icd9: 334.1 342 343 344.0-344.6 344.9
    icd10: G04.1 G11.4 G80.1 G80.2 G81 G82 G83.0-G83.4 G83.9
    van_walraven: 7
  other_neurological_disorder:
    icd9: 331.9 332.0 332.1 333.4 333.5 333.92 334 335 336.2 340 341 345 348.1 348.3 780.3 784.3
    icd10: G10-G13 G20-G22 G25.4 G25.5 G31.2 G31.8 G31.9 G32 G35-G37 G40 G41 G93.1 G93.4 R47.0 R56
    van_walraven: 6
  chronic_pulmonary_disease:
    icd9: 416.8 416.9 490-505 506.4 508.1 508.8
    icd10: I27.8 I27.9 J40-J47 J60-J67 J68.4 J70.1 J70.3
    van_walraven: 3
  diabetes:
    icd9: 250.0-250.3
    icd10: E10.0 E10.1 E10.9 E11.0 E11.1 E11.9 E12.0 E12.1 E12.9 E13.0 E13.1 E13.9 E14.0 E14.1 E14.9
    van_walraven: 0
    unless: complicated_diabetes
  complicated_diabetes:
    icd9: 250.4-250.9
    icd10: E10.2-E10.8 E11.2-E11.8 E12.2-E12.8 E13.2-E13.8 E14.2-E14.8
    van_walraven: 0
  hypothyroidism:
    icd9: 240.9 243 244 246.1 246.8
    icd10: E00-E03 E89.0
    van_walraven: 0
  renal_failure:
    icd9: 403.01 403.11 403.91 404.02 404.03 404.12 404.13 404.92 404.93 585 586 588.0 V42.0 V45.1 V56
    icd10: I12.0 I13.1 N18 N19 N25.0 Z49.0-Z49.2 Z94.0 Z99.2
    van_walraven: 5
  liver_disease:
    icd9: 070.22 070.23 070.32 070.33 070.44 070.54 070.6 070.9 456.0-456.2 570 571 572.2-572.8 573.3 573.4
      573.8 573.9 V42.7
    icd10: B18 I85 I86.4 I98.2 K70 K71.1 K71.3-K71.5 K71.7 K72-K74 K76.0 K76.2-K76.9 Z94.4
    van_walraven: 11
  peptic_ulcer_without_bleeding:
    icd9: 531.7 531.9 532.7 532.9 533.7 533.9 534.7 534.9
    icd10: K25.7 K25.9 K26.7 K26.9 K27.7 K27.9 K28.7 K28.9
    van_walraven: 0
  aids:
    icd9: 042-044
    icd10: B20-B22 B24
    van_walraven: 0
  lymphoma:
    icd9: 200-202 203.0 238.6
    icd10: C81-C85 C88 C90.0 C90.2 C96
    van_walraven: 9
  metastatic_cancer:
    icd9: 196-199
    icd10: C77-C80
    van_walraven: 12
  solid_tumour:
    icd9: 140-172 174-195
    icd10: C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C97
    van_walraven: 4
    unless: metastatic_cancer
  rheumatic_disease:
    icd9: 446 701.0 710.0-710.4 710.8 710.9 711.2 714 719.3 720 725 728.5 728.89 729.30
    icd10: L94.0 L94.1 L94.3 M05 M06 M08 M12.0 M12.3 M30 M31.0-M31.3 M32-M35 M45 M46.1 M46.8 M46.9
    van_walraven: 0
  coagulopathy:
    icd9: 286 287.1 287.3-287.5
    icd10: D65-D68 D69.1 D69.3-D69.6
    van_walraven: 3
  obesity:
    icd9: 278.0
    icd10: E66
    van_walraven: -4
  weight_loss:
    icd9: 260-263 783.2 799.4
    icd10: E40-E46 R63.4 R64
    van_walraven: 6
  fluid_or_electrolyte_disorder:
    icd9: 253.6 276
    icd10: E22.2 E86 E87
    van_walraven: 5
  blood_loss_anaemia:
    icd9: 280.0
    icd10: D50.0
    van_walraven: -2
  deficiency_anaemia:
    icd9: 280.1-280.9 281
    icd10: D50.8 D50.9 D51-D53
    van_walraven: -2
  alcohol_abuse:
    icd9: 265.2 291.1-291.3 291.5-291.9 303.0 303.9 305.0 357.5 425.5 535.3 571.0-571.3 980 V11.3
    icd10: E52 F10 G62.1 I42.6 K29.2 K70.0 K70.3 K70.9 T51 Z50.2 Z71.4 Z72.1
    van_walraven: 0
  drug_abuse:
    icd9: 292 304 305.2-305.9 V65.42
    icd10: F11-F16 F18 F19 Z71.5 Z72.2
    van_walraven: -7
  psychosis:
    icd9: 293.8 295 296.04 296.14 296.44 296.54 297 298
    icd10: F20 F22-F25 F28 F29 F30.2 F31.2 F31.5
    van_walraven: 0
  depression:
    icd9: 296.2 296.3 296.5 300.4 309 311
    icd10: F20.4 F31.3-F31.5 F32 F33 F34.1 F41.2 F43.2
    van_walraven: -3
