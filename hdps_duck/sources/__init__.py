"""Reading the user's tables, and staging them in the names and types that the models expect."""
