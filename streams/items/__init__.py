"""The third stage: folds what events teach into the model's rows."""
