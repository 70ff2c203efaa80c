"""The operator's console. It calls the command line's own operations, so it shows nobody's private content."""
