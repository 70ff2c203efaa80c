"""The Telegram Bot API, by long polling or by webhook."""
