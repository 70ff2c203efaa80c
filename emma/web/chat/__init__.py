"""The chat on a person's own page: one more surface over the same turn."""
