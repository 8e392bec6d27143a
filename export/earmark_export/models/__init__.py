"""One builder for each family of published models. Each takes a `Job` and gives a verified `Blueprint`."""
