"""Encoders as float graphs: one transformer block, with different stems and pooling."""
