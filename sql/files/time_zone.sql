select timezone({{ zone | literal }}, timestamptz '2000-01-01 00:00:00+00')
