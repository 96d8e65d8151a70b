"""What would make those writes wrong or incomplete."""
