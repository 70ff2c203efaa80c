"""What a person has asked Emma to keep."""

EXTRA_DDL: tuple[str, ...] = ()
