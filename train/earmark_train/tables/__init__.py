"""The one place where users' labels are read: tables, annotation files and folders."""
