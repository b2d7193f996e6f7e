"""What a claim is, and how it is searched, confirmed and given a verdict."""
