"""Times as people say them. The wordings are data, one file for each language."""
