"""The measurements of docs/performance.md. Run them with `make bench`."""
