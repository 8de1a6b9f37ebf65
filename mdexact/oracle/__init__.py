"""Verdicts, and the ladder of proofs behind them."""
