"""The frozen suite of instances."""
