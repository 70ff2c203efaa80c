"""Email, over IMAP and SMTP. Only `settings` is imported on an install that has no mailbox."""
