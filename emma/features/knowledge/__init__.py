"""Shared knowledge: what everyone may be told. It lives outside every home. See docs/running/knowledge.md."""
