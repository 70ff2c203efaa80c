"""What chosen people share on purpose: notes, lists, documents and reminders. See docs/spaces.md."""
