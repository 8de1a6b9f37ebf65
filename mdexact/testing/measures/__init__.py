"""The kit for measures: its VARs, the usual mistakes, and the verdict on arrays of numbers."""
