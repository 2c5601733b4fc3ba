"""The `cry` command: parse, call one library function, print."""
