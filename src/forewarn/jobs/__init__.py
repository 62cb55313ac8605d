"""What needs a disk or a store: the cache, resumable studies, provenance, logging a result."""
