"""What everything else stands on: databases, settings, errors, ids, the audit log and the worker."""
