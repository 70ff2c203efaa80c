"""Each person's share: what they have used, their daily budget, and their turn in the queue."""
