{{ parts | map('identifier') | join('.') }}
