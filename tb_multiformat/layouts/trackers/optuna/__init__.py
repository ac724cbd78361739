"""What Optuna's two storages share, and its journal file. Its database is in `databases`."""
