"""Claims that confirm where a printed statement needs care."""
