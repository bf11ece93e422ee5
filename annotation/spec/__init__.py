"""What a researcher writes: the campaign file, its rules and its money. Needs no Django."""
