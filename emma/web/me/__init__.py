"""A person's own page. It reaches their home as the caller who asked to sign in, and so within that clearance."""
