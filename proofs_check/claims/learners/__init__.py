"""The claims about the learners: their rules, their bounds and the algebra of those."""
