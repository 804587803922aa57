"""Who may call: API keys, and the hosts and origins that a server with no keys answers."""
