"""Two parallel LSTMs on one embedding, and their adversarial training (Ludwig, 2017)."""
