"""What workers do: bots' jobs, computations in the background, and the sweep."""
