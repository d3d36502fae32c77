"""What leaves LocalID: spreadsheets, code and the report."""
