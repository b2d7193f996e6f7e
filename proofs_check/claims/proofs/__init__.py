"""Proofs about the shipped code. docs/reference/proofs.md says what one covers."""
