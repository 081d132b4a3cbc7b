"""All masking and blinding, in one folder so that it can be audited."""
