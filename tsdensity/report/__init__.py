"""Reports: one self-contained HTML page each, with the verdict first."""
