"""A leaner forward pass and cache for the common causal architectures, on the library's own weights."""
