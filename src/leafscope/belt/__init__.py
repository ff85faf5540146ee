"""How well tobacco leaves are loosened on a conveyor."""
