set threads = {{ var('threads') | int }};
set memory_limit = '{{ var('bytes') | int }}B';
