"""The parts of record.py. What they record stands by itself, so they may change from release to release."""
