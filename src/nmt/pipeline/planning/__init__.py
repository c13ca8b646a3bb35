"""Short real runs outside a project: to size a new one, and to prove a GPU."""
