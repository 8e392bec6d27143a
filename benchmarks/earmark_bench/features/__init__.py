"""Every feature through every interface, start-up included, each beside its floor."""
