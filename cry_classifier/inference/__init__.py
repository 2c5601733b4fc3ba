"""Running stored models on arrays and streams, without torch."""
