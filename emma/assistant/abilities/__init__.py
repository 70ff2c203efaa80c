"""The commands and tools of each feature."""
