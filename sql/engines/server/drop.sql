-- Never `cascade`: that could reach what somebody else has built on it.
drop {{ var('kind') }} if exists {{ var('relations') | join(', ') }}
