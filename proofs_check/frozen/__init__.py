"""The frozen suite of instances, and the scoreboard of algorithms on it."""
