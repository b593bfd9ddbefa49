"""What a user sees of `tailrace serve` and its clients."""
