"""Running the daemon under launchd or systemd. docs/service.md describes the steps."""
