"""What raters do. `annotation.wiring` lists the built-in types."""
