"""The language server. `server.py` speaks the protocol, and the compiler does the thinking."""
