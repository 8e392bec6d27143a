"""One small writer for each format."""
