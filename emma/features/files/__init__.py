"""Files behind signed, expiring links: private to their owner, unless the owner makes one public.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""
