import os

from hypothesis import HealthCheck, settings

# The workers of `-n auto` inherit this. With a BLAS thread for each core in each, the tests take twice as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
