"""The boundary where frames become arrays: formulas, column types, labels and missing values."""
