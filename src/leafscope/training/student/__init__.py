"""Passing what a frozen network has learned on to a small one, through unlabelled photos."""
