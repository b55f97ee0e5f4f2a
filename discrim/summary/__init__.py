"""What summaries and reports say. How they look is in `render` and `plots`."""
