"""A tiny shop with a support chat. docs/shop.md goes through it."""
