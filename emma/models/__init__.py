"""Talks to the model server and other services."""

CONNECT_TIMEOUT = 10
KEEP_ALIVE = 4  # Less than the 5 s after which many servers drop an idle connection
