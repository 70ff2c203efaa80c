"""What a person has asked Emma to keep, and where each piece of it may be spoken. See docs/reference/memory.md."""
