"""The `emma` command. Its modules import nothing of the server until a command needs it."""
