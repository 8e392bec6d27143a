"""Float graphs to 8-bit graphs, and how faithful they are."""
