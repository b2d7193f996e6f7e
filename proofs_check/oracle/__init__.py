"""The oracle: claims about someone else's policy or learner. docs/oracle.md lists them."""
