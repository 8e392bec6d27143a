"""Checkpoints to float graphs to bundles."""
