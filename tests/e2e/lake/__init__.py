"""Iceberg tables and Parquet files, as real engines read them."""
