"""The recipes of the .pte conformance cases, one module per group."""
