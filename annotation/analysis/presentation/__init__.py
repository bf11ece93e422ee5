"""Results as people read them: in the terminal, as plots, CSV files, LaTeX and a report. No Django."""
