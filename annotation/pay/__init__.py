"""What raters earn, the budget, the ledger and payouts."""
