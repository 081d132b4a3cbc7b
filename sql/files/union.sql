(
{{ queries | join('\nunion all\n') }}
)
