"""Forms check shapes; the rules of a campaign are checked where a file's are."""
