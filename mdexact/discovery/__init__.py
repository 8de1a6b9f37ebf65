"""The Mixed Delay algorithm, its searches and its rivals, over any source of covariances."""
