"""The system profile: rules that hold for everyone, and that only the operator can change."""
