"""What every program needs: flags, devices, processes, workers, files, progress and randomness."""
