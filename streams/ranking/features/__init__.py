"""One file for each kernel that the table in `models.online.features` names."""
