"""A module for each family of formats. Each lists its own in `FORMATS`, where nmt finds them."""
