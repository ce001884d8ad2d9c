"""Makes an environment, delivers a scenario to it, and plays an episode."""
