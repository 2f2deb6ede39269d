"""Results as versioned JSON. docs/saving.md describes the format."""

from disproof.storage.files import FORMAT, read, write

__all__ = ["FORMAT", "read", "write"]
