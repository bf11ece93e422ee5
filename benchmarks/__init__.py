"""The product timed beside its peers. `make bench` runs them all."""
