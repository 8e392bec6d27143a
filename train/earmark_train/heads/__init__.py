"""Train a small head on a frozen encoder, and write the two as one bundle."""
