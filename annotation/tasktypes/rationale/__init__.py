"""Rating a model's explanations."""
