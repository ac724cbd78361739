"""Queries a live SQLite database without locking it, copying it or creating any file.

Even a read-only connection locks the file, which stalls a writer in rollback mode, and creates
`-shm` and `-wal` files beside it in WAL mode. So SQLite never gets the file: `pages` reads the
committed pages that a query needs, and `engine` has SQLite run the query on them in memory.
"""

MAGIC = b"SQLite format 3\0"
COMPANIONS = ("-wal", "-journal")
