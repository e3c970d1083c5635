"""The places where paper orders are filled."""
