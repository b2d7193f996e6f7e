"""The models beyond the classical one: contexts, previews, refills, soft constraints and drift."""
