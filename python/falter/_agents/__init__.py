"""Every form of agent behind one interface."""
