"""How an op is declared: its fields, its syntax and the table of known ops."""
