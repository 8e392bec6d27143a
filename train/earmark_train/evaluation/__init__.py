"""Measure a model, or stored predictions, against labelled data."""
