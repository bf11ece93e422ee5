"""The console's forms. They check shapes; the rules of a campaign are checked where a file's are."""
