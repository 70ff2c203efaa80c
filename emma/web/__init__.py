"""What a browser sees: a person's own page and their downloads on the public port, and the operator's console."""
