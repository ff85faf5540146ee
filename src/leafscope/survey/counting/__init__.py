"""From a photo's file to its shoots and the ground under them."""
