"""Everything that a home stores."""
