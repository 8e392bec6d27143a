"""Corpora in which a real burst is spliced into real speech."""
