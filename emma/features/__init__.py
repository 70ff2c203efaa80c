"""What a person can do. Each folder holds one feature's operations, with its commands and tools in `chat.py`."""
