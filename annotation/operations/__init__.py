"""Running a site: backups, the doctor and the demo."""
