"""Keeping a store's runs going: deployments, recovery and timers."""
