"""Training: scenes, metrics and the recipe of the built-in model."""
