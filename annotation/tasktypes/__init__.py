"""What raters do. `annotation.apps` lists the built-in types."""
