"""The web library and its demo page, as files to serve or to write."""
