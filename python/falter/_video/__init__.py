"""Films episodes through their environment's own renderer, and writes them as clips."""
