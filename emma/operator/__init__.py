"""What the operator can do: admin operations, the console, backup and import, and the service."""
