"""Reminders and recurring prompts. They live in their owner's home; a list outside it says only when to look."""
