"""The researchers' pages that span several features."""
