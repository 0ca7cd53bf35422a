"""What every HTML page shares. A page is one file that needs nothing else."""
