"""The morning briefing."""
