"""Telegram, LINE and email. Each translates its service's traffic; one intake and one outbox do the rest."""
