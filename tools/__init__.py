"""Scripts that build, check and maintain the book. Run them from the root with ``-m``."""
