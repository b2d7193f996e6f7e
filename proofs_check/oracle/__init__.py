"""The oracle: claims about someone else's policy or learner. docs/reference/oracle.md lists them."""
