"""Blocks, backbones, necks and heads, and the presets made of them."""
