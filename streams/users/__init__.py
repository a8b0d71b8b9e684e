"""The second stage: each user's record, and the lists that their events cause."""
