"""The one pipeline that answers a message, whatever surface it came from."""
