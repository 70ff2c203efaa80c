"""Data on its way into or out of the data folder: backups, exports and imports."""
