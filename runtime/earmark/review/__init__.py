"""One self-contained page on which to hear and check every span."""
