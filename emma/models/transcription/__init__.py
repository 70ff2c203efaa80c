"""Turns speech into text, with the embedded Whisper or a server's model."""
