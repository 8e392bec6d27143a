"""One job over many recordings: spread over cores or machines, resumable, and written safely."""
