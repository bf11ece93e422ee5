"""From the database to results and exports."""
