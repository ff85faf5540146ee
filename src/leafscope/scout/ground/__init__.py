"""Where each picture was taken."""
