"""What chosen people share on purpose: notes, lists, documents and reminders. See docs/using/sharing.md."""
