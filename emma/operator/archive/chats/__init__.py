"""Reading the chat exports of ChatGPT and Open WebUI. The command does it, so that the daemon never holds one whole."""
