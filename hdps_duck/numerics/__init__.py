"""Statistics as pure functions: arrays in and out. Nothing here knows of studies or samples."""
