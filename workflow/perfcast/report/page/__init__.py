"""What any report is made of, and how it is written as HTML, PDF, CSV and plain text."""
