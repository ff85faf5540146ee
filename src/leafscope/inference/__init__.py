"""From pixels to boxes, without PyTorch."""
