"""What the operator did and whom Emma refused, without content."""
