"""Classification rules, the covariances that they measure by, and what a method is."""
