"""A person's own account: their profile, linked channels and browser sign-in."""
