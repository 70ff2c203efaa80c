"""The one process that serves the ports, the admin socket and the background work."""
