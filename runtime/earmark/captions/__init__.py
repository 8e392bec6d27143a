"""Write the bursts of a recording into its transcript."""
