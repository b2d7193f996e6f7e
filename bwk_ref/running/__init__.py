"""Playing policies on instances."""
