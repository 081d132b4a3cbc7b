select {{ names | map('identifier') | join(', ') }} from {{ relation }} limit 1000
