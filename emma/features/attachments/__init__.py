"""The pictures and documents that come with a message."""
