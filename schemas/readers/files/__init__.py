"""Files of any form as records or columns: compression, JSON, CSV and Parquet."""
