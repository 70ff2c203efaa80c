"""Running the daemon under launchd or systemd. docs/running/install.md describes the steps."""
