"""Building a study's SQL models in a database, or writing them as scripts, and taking samples from them."""
