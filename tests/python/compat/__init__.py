"""What the checks of docs/compatibility.md share with their recorder, tests/released/record.py."""
