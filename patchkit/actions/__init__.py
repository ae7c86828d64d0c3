"""One function for each command. They return frozen results and never print."""
