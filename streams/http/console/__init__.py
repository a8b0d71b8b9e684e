"""The console: its page, and the routes that only it uses."""
