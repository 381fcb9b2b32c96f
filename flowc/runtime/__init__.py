"""`Engine`, and what stands between it and the driver of runs."""
