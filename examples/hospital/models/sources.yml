sources:
  - name: ehr
    description: The hospital's own tables.
    tables: [{name: patient}, {name: encounter}, {name: problem}, {name: medication}]
