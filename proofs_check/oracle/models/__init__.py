"""The oracle beyond the classical model: contexts, previews, refills, soft constraints and drift."""
