"""What was said, kept in sessions."""
