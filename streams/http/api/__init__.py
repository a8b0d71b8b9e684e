"""The handlers of /v1, a file for each subject."""
