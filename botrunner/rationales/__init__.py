"""Models that interpret an indirect answer and explain why (Li, Neely and Nolte, 2021)."""
