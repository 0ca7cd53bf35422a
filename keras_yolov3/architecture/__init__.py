"""Networks described as plain data, with no framework."""
