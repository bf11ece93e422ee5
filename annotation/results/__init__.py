"""From the database to progress, results and exports."""
