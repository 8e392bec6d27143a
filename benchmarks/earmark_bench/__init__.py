"""Latency, memory and fidelity, beside the peers."""
