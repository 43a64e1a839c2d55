"""What `nd`, `np` and `sym` share. It imports the core, and none of them."""
