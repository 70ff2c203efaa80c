"""Turns text into vectors, with the embedded model or a server's."""
