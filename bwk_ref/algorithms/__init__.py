"""The BwK algorithms, one paper a file. Each is a frozen configuration that builds a policy when called."""
